use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn code(name: &str) -> Code {
    name.parse().unwrap()
}

/// Each set of `lost` fragments, as a mask.
fn patterns(code: Code, lost: u32) -> impl Iterator<Item = u32> {
    (0..1u32 << code.fragments()).filter(move |mask| mask.count_ones() == lost)
}

fn decodable(code: Code, lost: u32) -> (usize, usize) {
    let good = patterns(code, lost).filter(|mask| code.can_decode(|index| mask & 1 << index == 0));
    (good.count(), patterns(code, lost).count())
}

#[test]
fn local_codes_decode_as_much_as_any_such_code_can() {
    assert_eq!(decodable(code("lrc-12-2-2"), 3), (560, 560));
    assert_eq!(decodable(code("lrc-12-2-2"), 4), (1568, 1820));
    assert_eq!(decodable(code("lrc-6-2-2"), 3), (120, 120));
    assert_eq!(decodable(code("lrc-6-2-2"), 4), (180, 210));
}

#[test]
fn reed_solomon_decodes_exactly_as_many_losses_as_it_has_parities() {
    assert_eq!(decodable(code("rs-4-2"), 2), (15, 15));
    assert_eq!(decodable(code("rs-4-2"), 3), (0, 20));
    assert_eq!(decodable(code("rs-8-4"), 4), (495, 495));
}

#[test]
fn one_lost_fragment_is_rebuilt_from_its_local_group() {
    let sources = |wanted| code("lrc-12-2-2").recipe(wanted, |_| true).unwrap();
    assert_eq!(sources(1), [0, 2, 3, 4, 5, 12].map(|index| (index, 1)));
    assert_eq!(sources(13), [6, 7, 8, 9, 10, 11].map(|index| (index, 1)));
}

#[test]
fn recipes_give_the_lost_bytes_back() {
    let mut rng = StdRng::seed_from_u64(1);
    for code in ["rs-2-1", "rs-4-2", "rs-24-8", "lrc-6-2-2", "lrc-24-2-2"].map(code) {
        let mut fragments: Vec<Vec<u8>> = (0..code.data).map(|_| (0..37).map(|_| rng.random()).collect()).collect();
        let cook = |fragments: &[Vec<u8>], recipe: Recipe| {
            combine(37, recipe.into_iter().map(|(index, factor)| (&fragments[index][..], factor)))
        };
        for index in code.data_fragments()..code.fragments() {
            fragments.push(cook(&fragments, code.recipe(index, |other| other < code.data_fragments()).unwrap()));
        }
        for _ in 0..20 {
            let lost: Vec<usize> = (0..code.tolerance()).map(|_| rng.random_range(0..code.fragments())).collect();
            let recipe = code.recipe(lost[0], |index| !lost.contains(&index)).unwrap();
            assert!(recipe.iter().all(|(index, _)| !lost.contains(index)));
            assert_eq!(cook(&fragments, recipe), fragments[lost[0]], "{code} without {lost:?}");
        }
    }
}

#[test]
fn coefficients_stay_as_stored() {
    assert_eq!(code("lrc-6-2-2").row(8)[..6], [0x10, 0x20, 0x30, 0x01, 0x02, 0x03]);
    assert_eq!(code("lrc-6-2-2").row(9)[..6], [0x1d, 0x74, 0x69, 0x01, 0x04, 0x05]);
    assert_eq!(code("rs-2-1").row(2)[..2], [0x8e, 0xf4]);
}

#[test]
fn names_are_read_and_refused() {
    assert_eq!(code("RS-4-2").to_string(), "rs-4-2");
    for name in ["", "rs", "rs-1-2", "rs-4-0", "rs-4-2-1", "rs-25-2", "lrc-5-2-2", "lrc-6-3-2", "xor-2-1", "rs-4-x"] {
        assert_eq!(name.parse::<Code>().unwrap_err().kind, ErrorKind::Invalid, "{name}");
    }
}

#[test]
fn a_fuzzed_name_is_refused_or_names_a_code_that_works() {
    for input in wasctl_fuzz::mutants(3000, &["rs-4-2", "lrc-12-2-2"]) {
        if let Ok(code) = input.text().parse::<Code>() {
            assert_eq!(code.to_string().parse::<Code>().ok(), Some(code));
            assert!(code.can_decode(|index| index != 0));
        }
    }
}
