use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::ops::Index;
use std::time::{Duration, Instant};

fn fold(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, |hash, value| hash.wrapping_mul(31).wrapping_add(value))
}

fn map<M>(keys: &[u32], get: bool, insert: fn(&mut M, u32, u32) -> Option<u32>) -> (u32, Duration)
where
    M: Default + for<'a> Index<&'a u32, Output = u32>,
{
    let start = Instant::now();
    let mut entries = M::default();
    for (&key, value) in keys.iter().zip(0..) {
        insert(&mut entries, key, value);
    }
    let filled = Instant::now();
    let hash = fold(keys.iter().rev().map(|key| entries[key]));
    (hash, if get { filled.elapsed() } else { filled - start })
}

fn run(phase: &str, keys: &[u32]) -> (u32, Duration) {
    let mut start = Instant::now();
    match phase {
        "hash_insert" | "hash_get" => map(keys, phase == "hash_get", HashMap::<u32, u32>::insert),
        "ordered_insert" | "ordered_get" => map(keys, phase == "ordered_get", BTreeMap::insert),
        "list" => {
            let mut list = LinkedList::new();
            keys.iter().for_each(|&key| list.push_back(key));
            (fold(list.iter().copied()), start.elapsed())
        }
        "queue" => {
            let mut queue = VecDeque::new();
            keys.iter().for_each(|&key| queue.push_back(key));
            (fold(std::iter::from_fn(|| queue.pop_front())), start.elapsed())
        }
        _ => {
            let mut values = Vec::new();
            keys.iter().for_each(|&key| values.push(key));
            if phase == "vector_sort" {
                start = Instant::now();
                values.sort_unstable();
            }
            let taken = start.elapsed();
            (fold(values.into_iter()), taken)
        }
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let mut keys: Vec<u32> = (0..args[2].parse().unwrap()).collect();
    let mut state = 1;
    for last in (1..keys.len()).rev() {
        state = state * 48271 % 2147483647;
        keys.swap(last, state % (last + 1));
    }
    let (hash, taken) = run(&args[1], &keys);
    println!("{hash} seconds={}", taken.as_secs_f64());
}
