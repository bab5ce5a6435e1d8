use std::time::Instant;

fn scalar_sum(x: &[f64]) -> f64 {
    x.iter().map(|value| value * value).sum()
}

/// Stable Rust has no portable vector type; eight separate sums compile to one.
fn vector_sum(x: &[f64]) -> f64 {
    let parts = x.chunks_exact(8);
    let rest = scalar_sum(parts.remainder());
    let mut sums = [0.0; 8];
    for part in parts {
        sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value * value);
    }
    rest + sums.iter().sum::<f64>()
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let x: Vec<f64> =
        (0..args[1].parse::<u64>().unwrap()).map(|i| (i % 1000) as f64 * 0.001).collect();
    let start = Instant::now();
    let sum = if args[2] == "vector" { vector_sum(&x) } else { scalar_sum(&x) };
    println!("{sum} seconds={}", start.elapsed().as_secs_f64());
}
