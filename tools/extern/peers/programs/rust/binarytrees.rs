use std::thread;

trait Tree {
    fn new(depth: u32) -> Self;
    fn nodes(&self) -> u64;
}

struct Node(Option<(Box<Node>, Box<Node>)>);

impl Tree for Box<Node> {
    fn new(depth: u32) -> Self {
        Box::new(Node((depth > 0).then(|| (Tree::new(depth - 1), Tree::new(depth - 1)))))
    }
    fn nodes(&self) -> u64 {
        self.0.as_ref().map_or(1, |(left, right)| 1 + left.nodes() + right.nodes())
    }
}

/// Each node holds its children's indexes, and the root comes last. A leaf holds zeros.
struct Arena(Vec<(usize, usize)>);

impl Arena {
    fn build(&mut self, depth: u32) -> usize {
        let node = if depth > 0 { (self.build(depth - 1), self.build(depth - 1)) } else { (0, 0) };
        self.0.push(node);
        self.0.len() - 1
    }
    fn count(&self, index: usize) -> u64 {
        match self.0[index] {
            (_, 0) => 1,
            (left, right) => 1 + self.count(left) + self.count(right),
        }
    }
}

impl Tree for Arena {
    fn new(depth: u32) -> Self {
        let mut arena = Arena(Vec::with_capacity(2 << depth));
        arena.build(depth);
        arena
    }
    fn nodes(&self) -> u64 {
        self.count(self.0.len() - 1)
    }
}

fn run<T: Tree>(depth: u32, threads: usize) {
    println!("{}", T::new(depth + 1).nodes());
    let long_lived = T::new(depth);
    for d in (4..=depth).step_by(2) {
        let churn = |first: usize| -> u64 {
            (first..1 << (depth + 4 - d)).step_by(threads).map(|_| T::new(d).nodes()).sum()
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|t| scope.spawn(move || churn(t))).collect();
            println!("{}", churn(0) + others.into_iter().map(|t| t.join().unwrap()).sum::<u64>());
        });
    }
    println!("{}", long_lived.nodes());
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let run = if args[3] == "arena" { run::<Arena> } else { run::<Box<Node>> };
    run(args[1].parse().unwrap(), args[2].parse().unwrap());
}
