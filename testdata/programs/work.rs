use std::collections::BTreeMap;
use std::hint::black_box;

#[inline(never)]
fn count<T: Ord + Clone>(items: &mut [T]) -> usize {
    items.sort();
    let mut counts = BTreeMap::new();
    for item in items.iter() {
        *counts.entry(item.clone()).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    for round in 0..50u64 {
        let mut numbers: Vec<u64> = (0..20000).map(|i| (i * 7919 + round) % 10007).collect();
        let mut words: Vec<String> = numbers.iter().map(|n| n.to_string()).collect();
        black_box(count(&mut numbers) + count(&mut words));
    }
}
