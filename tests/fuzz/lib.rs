//! Seeded mutations of valid encodings. A test hands each to a decoder, and checks what has to hold of any input.
//!
//! `WASCTL_FUZZ_TIMES` multiplies the number of inputs, and `WASCTL_FUZZ_SEED` chooses others.

use std::borrow::Cow;
use std::ops::Deref;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// The ends of ranges, as integers, as varints and as text, and what breaks text.
const NASTY: &[&[u8]] = &[
    b"\0",
    b"\0\0\0\0\0\0\0\0",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"9223372036854775808",
    b"e999",
    b"-",
    b"\"",
    b"'",
    b"%",
    b"\\",
    b"\\ud800",
    b"\r\n",
    b"/../",
    b"\xef\xbb\xbf",
    "é".as_bytes(),
    "😀".as_bytes(),
];

/// One input. If the test fails while it is held, it is printed.
pub struct Mutant {
    bytes: Vec<u8>,
    /// Which of the samples it was made from.
    pub sample: usize,
}

impl Mutant {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

impl Deref for Mutant {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Mutant {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let start = &self.bytes[..self.bytes.len().min(1000)];
            eprintln!("the input had {} bytes: b\"{}\"", self.bytes.len(), start.escape_ascii());
        }
    }
}

/// `count` inputs, each a few changes away from one of `samples`.
pub fn mutants(count: u64, samples: &[impl AsRef<[u8]>]) -> impl Iterator<Item = Mutant> {
    let setting = |name| std::env::var(name).ok().and_then(|number| number.parse().ok()).unwrap_or(1);
    let mut random = SmallRng::seed_from_u64(setting("WASCTL_FUZZ_SEED"));
    (0..count * setting("WASCTL_FUZZ_TIMES")).map(move |_| {
        let sample = random.random_range(0..samples.len());
        let mut bytes = samples[sample].as_ref().to_vec();
        for _ in 0..[1, 1, 1, 2, 2, 3, 8].choose(&mut random).copied().unwrap_or(1) {
            let other = samples[random.random_range(0..samples.len())].as_ref();
            mutate(&mut bytes, other, &mut random);
        }
        Mutant { bytes, sample }
    })
}

fn mutate(bytes: &mut Vec<u8>, other: &[u8], random: &mut SmallRng) {
    let mut part_of = |length: usize| {
        let start = random.random_range(0..=length);
        let longest = 1 << random.random_range(0..7);
        start..length.min(start + random.random_range(1..=longest))
    };
    let (part, other) = (part_of(bytes.len()), &other[part_of(other.len())]);
    let (at, nasty) = (part.start, NASTY[random.random_range(0..NASTY.len())]);
    let (replaced, new) = match random.random_range(0..10) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (part, Vec::new()),
        2 => (at..at, bytes[part].repeat(random.random_range(1..80))),
        3 => (part, other.to_vec()),
        4 => (at..at, nasty.to_vec()),
        5 => (at..bytes.len().min(at + 1), nasty.to_vec()),
        6 => (at..bytes.len().min(at + nasty.len()), nasty.to_vec()),
        7 => (at..bytes.len().min(at + 1), vec![random.random()]),
        _ => return bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.random_range(0..8)),
    };
    bytes.splice(replaced, new);
}
