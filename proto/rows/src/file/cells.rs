//! What the text of a CSV cell stands for.

use std::borrow::Cow;

use wasctl_proto::Result;

use crate::entity::{Type, Value};

/// A double holds any number of this many digits.
const EXACT_DIGITS: usize = 15;

fn could_be_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Puts an apostrophe before text that a spreadsheet would run.
pub fn guard(text: &str) -> Cow<'_, str> {
    if could_be_formula(text) { format!("'{text}").into() } else { text.into() }
}

pub(super) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| could_be_formula(text)).unwrap_or(cell)
}

pub(super) fn value(cell: &str, of: Type, decimal_comma: bool) -> Result<Value> {
    match of {
        Type::String | Type::Binary => of.parse(unguard(cell)),
        Type::Int32 | Type::Int64 | Type::Double if decimal_comma => match with_point(cell.trim()) {
            Some(number) => of.parse(&number),
            None => Err(crate::invalid(format_args!("{} is no number with a decimal comma", crate::quoted(cell)))),
        },
        _ => of.parse(cell.trim()),
    }
}

/// 1.234,5 as 1234.5.
fn with_point(number: &str) -> Option<String> {
    let (whole, fraction) = number.split_once(',').unwrap_or((number, ""));
    let is_grouped_well = whole.split('.').skip(1).all(|group| group.len() == 3) && !fraction.contains('.');
    is_grouped_well.then(|| number.replace('.', "").replace(',', "."))
}

/// The type of a cell whose spelling that type would not spoil, as it would that of 007 or +44.
fn natural_type(cell: &str) -> Type {
    if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
        return Type::Boolean;
    }
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // As a spreadsheet writes it. With no sign, as in 1e5, it is as likely to be a code.
    if let Some((mantissa, exponent)) = cell.split_once(['e', 'E'])
        && exponent.strip_prefix(['+', '-']).is_some_and(are_digits)
        && matches!(natural_type(mantissa), Type::Int32 | Type::Double)
        && cell.parse().is_ok_and(f64::is_finite)
    {
        return Type::Double;
    }
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once('.').map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    match fraction {
        _ if !are_digits(whole) || (whole.len() > 1 && whole.starts_with('0')) => Type::String,
        None if cell.parse::<i64>().is_ok() => Type::of_number(cell),
        Some(fraction) if are_digits(fraction) && whole.len() + fraction.len() <= EXACT_DIGITS => Type::Double,
        Some(_) if cell.parse::<f64>().is_ok_and(|number| format!("{number}") == cell) => Type::Double,
        _ => Type::String,
    }
}

/// What the cells of one column have in common.
#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    common: Option<Type>,
    has_long_integer: bool,
    has_number: bool,
    /// The first cell that is text in any country.
    text: Option<String>,
    /// A number that means different things in different countries, and the offset of its row.
    doubtful: Option<(String, u64)>,
}

/// How a file may write its numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Numbers {
    Point,
    Comma,
    /// A file with semicolons mostly comes from where 1.234 is a whole number.
    Unknown,
}

impl Survey {
    pub(super) fn add(&mut self, cell: &str, offset: u64, numbers: Numbers) {
        let cell = cell.trim();
        if cell.is_empty() {
            return;
        }
        let own = match numbers {
            Numbers::Comma => with_point(cell).map_or(Type::String, |number| natural_type(&number)),
            _ => natural_type(cell),
        };
        let is_number = |text: &str| !matches!(natural_type(text), Type::String | Type::Boolean);
        let is_doubtful = match (numbers, own) {
            (Numbers::Comma, Type::String) => is_number(&cell.replace(',', "")),
            (_, Type::String) => {
                cell.contains(',')
                    && (is_number(&cell.replace(',', "")) || with_point(cell).is_some_and(|other| is_number(&other)))
            }
            (Numbers::Unknown, Type::Double) => with_point(cell).is_some_and(|other| is_number(&other)),
            _ => false,
        };
        if is_doubtful {
            self.doubtful.get_or_insert_with(|| (cell.into(), offset));
        }
        if own == Type::String && !is_doubtful {
            self.text.get_or_insert_with(|| cell.into());
        }
        self.has_number |= !matches!(own, Type::String | Type::Boolean);
        self.has_long_integer |= own == Type::Int64 && cell.len() > EXACT_DIGITS;
        self.common = Some(match (self.common.unwrap_or(own), own) {
            (one, other) if one == other => one,
            (Type::String | Type::Boolean, _) | (_, Type::String | Type::Boolean) => Type::String,
            (Type::Double, _) | (_, Type::Double) => Type::Double,
            _ => Type::Int64,
        });
    }

    /// A cell that keeps a column with numbers from being one of numbers.
    pub(super) fn odd_cell(&self) -> Option<&str> {
        self.text.as_deref().filter(|_| self.has_number)
    }

    /// The type of the column, or else the cell that leaves it in doubt.
    pub(super) fn verdict(&self) -> Result<Type, &(String, u64)> {
        match (&self.doubtful, self.common) {
            (Some(doubtful), _) if self.text.is_none() => Err(doubtful),
            (_, Some(Type::Double)) if self.has_long_integer => Ok(Type::String),
            (_, common) => Ok(common.unwrap_or(Type::String)),
        }
    }
}
