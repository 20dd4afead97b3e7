// Ordinary Rust, whose time goes to inlined generics.
use std::collections::BTreeMap;

fn main() {
    let mut state = 1u32;
    let mut total = 0;
    for _ in 0..60 {
        let mut numbers: Vec<u32> = (0..20000)
            .map(|_| {
                state = state.wrapping_mul(69069).wrapping_add(1);
                state
            })
            .collect();
        let mut words = BTreeMap::new();
        for number in &numbers {
            *words.entry((number % 997).to_string()).or_insert(0) += 1;
        }
        numbers.sort();
        total += words.len() + numbers[0] as usize;
    }
    std::process::exit((total == 1) as i32);
}
