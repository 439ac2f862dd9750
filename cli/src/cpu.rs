//! Refuses a processor that lacks what this build uses, before an illegal instruction can end a node at work.
//!
//! `is_x86_feature_detected!` will not do: it answers yes, without asking, for whatever the build turned on.

use std::arch::x86_64::__cpuid_count;

/// The `simd` feature compiles the erasure code's inner loop for this processor, and by default for Haswell.
const CODING_IS_FOR_CORE2: bool =
    matches!(option_env!("RUST_REED_SOLOMON_ERASURE_ARCH"), Some(name) if matches!(name.as_bytes(), b"core2"));
const CORE2: bool = cfg!(feature = "simd");
const HASWELL: bool = CORE2 && !CODING_IS_FOR_CORE2;

const EXTENDED: u32 = 0x8000_0000;

/// Where `cpuid` says that a feature is there: leaf 1's ECX, leaf 7's EBX, or the first extended leaf's ECX.
#[derive(Clone, Copy)]
enum Bit {
    Basic(u32),
    Structured(u32),
    Extended(u32),
}

/// Each with whether this build uses it.
const FEATURES: [(&str, bool, Bit); 19] = [
    ("SSE3", CORE2 || cfg!(target_feature = "sse3"), Bit::Basic(0)),
    ("SSSE3", CORE2 || cfg!(target_feature = "ssse3"), Bit::Basic(9)),
    ("SSE4.1", HASWELL || cfg!(target_feature = "sse4.1"), Bit::Basic(19)),
    ("SSE4.2", HASWELL || cfg!(target_feature = "sse4.2"), Bit::Basic(20)),
    ("POPCNT", HASWELL || cfg!(target_feature = "popcnt"), Bit::Basic(23)),
    ("PCLMULQDQ", cfg!(target_feature = "pclmulqdq"), Bit::Basic(1)),
    ("AES", cfg!(target_feature = "aes"), Bit::Basic(25)),
    ("FMA", HASWELL || cfg!(target_feature = "fma"), Bit::Basic(12)),
    ("MOVBE", HASWELL || cfg!(target_feature = "movbe"), Bit::Basic(22)),
    ("OSXSAVE", HASWELL || cfg!(target_feature = "avx"), Bit::Basic(27)),
    ("AVX", HASWELL || cfg!(target_feature = "avx"), Bit::Basic(28)),
    ("AVX2", HASWELL || cfg!(target_feature = "avx2"), Bit::Structured(5)),
    ("BMI1", HASWELL || cfg!(target_feature = "bmi1"), Bit::Structured(3)),
    ("BMI2", HASWELL || cfg!(target_feature = "bmi2"), Bit::Structured(8)),
    ("LZCNT", HASWELL || cfg!(target_feature = "lzcnt"), Bit::Extended(5)),
    ("SHA", cfg!(target_feature = "sha"), Bit::Structured(29)),
    ("AVX-512F", cfg!(target_feature = "avx512f"), Bit::Structured(16)),
    ("AVX-512BW", cfg!(target_feature = "avx512bw"), Bit::Structured(30)),
    ("AVX-512VL", cfg!(target_feature = "avx512vl"), Bit::Structured(31)),
];

impl Bit {
    fn is_set(self) -> bool {
        let leaf = |leaf: u32| (__cpuid_count(leaf & EXTENDED, 0).eax >= leaf).then(|| __cpuid_count(leaf, 0));
        let (register, bit) = match self {
            Self::Basic(bit) => (leaf(1).map(|leaf| leaf.ecx), bit),
            Self::Structured(bit) => (leaf(7).map(|leaf| leaf.ebx), bit),
            Self::Extended(bit) => (leaf(EXTENDED + 1).map(|leaf| leaf.ecx), bit),
        };
        register.is_some_and(|register| register & (1 << bit) != 0)
    }
}

/// The first feature that this build uses and this processor lacks.
pub(crate) fn lacking() -> Option<&'static str> {
    FEATURES.iter().find(|(_, is_used, bit)| *is_used && !bit.is_set()).map(|(name, ..)| *name)
}
