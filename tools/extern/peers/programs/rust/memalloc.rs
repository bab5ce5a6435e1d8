fn main() {
    let args: Vec<String> = std::env::args().collect();
    let n: u64 = args[2].parse().unwrap();
    let mut sum = 0;
    if args[1] == "pairs" {
        for i in 0..n {
            let block = Box::new([i, 0, 0, 0, 0, 0]);
            // Volatile, or the optimiser would allocate nothing.
            sum += unsafe { std::ptr::read_volatile(&block.as_ref()) }[0];
        }
    } else {
        let mut blocks = Vec::new();
        for _ in 0..10 {
            blocks.extend((0..n).map(|i| Box::new([i, 0, 0])));
            sum += blocks.drain(..).map(|block| block[0]).sum::<u64>();
        }
    }
    println!("{sum}");
}
