//! ```text
//! any        = all {"or" all}
//! all        = factor {"and" factor}
//! factor     = "not" factor | "(" any ")" | comparison
//! comparison = name operator constant | constant operator name | name | "true" | "false"
//! ```

use std::str::FromStr;

use wasctl_proto::{Error, ErrorKind, Result};

use super::{Filter, Operator};
use crate::entity::{PARTITION_KEY, ROW_KEY, Type, Value, is_name_character};
use crate::{invalid, quoted};

const MAX_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 64;
const MAX_COMPARISONS: usize = 256;

const EQUAL: Operator = Operator { less: false, equal: true, greater: false };
const OPERATORS: [(&str, Operator); 6] = [
    ("eq", EQUAL),
    ("ne", Operator { less: true, equal: false, greater: true }),
    ("lt", Operator { less: true, equal: false, greater: false }),
    ("le", Operator { less: true, ..EQUAL }),
    ("gt", Operator { less: false, equal: false, greater: true }),
    ("ge", Operator { greater: true, ..EQUAL }),
];

impl FromStr for Filter {
    type Err = Error;

    /// No text at all matches every entity.
    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(too_large("32 KiB of text"));
        }
        let mut parser = Parser { rest: text.trim(), comparisons: 0 };
        if parser.rest.is_empty() {
            return Ok(Self::All(Vec::new()));
        }
        let filter = parser.any(0)?;
        if parser.rest.is_empty() {
            Ok(filter)
        } else {
            Err(parser.expected("eq, ne, lt, le, gt, ge, and, or, or the end"))
        }
    }
}

fn too_large(limit: impl std::fmt::Display) -> Error {
    ErrorKind::TooLarge.because(format_args!("a filter has at most {limit}"))
}

enum Operand {
    Name(String),
    Constant(Value),
}

struct Parser<'a> {
    /// Starts with no space.
    rest: &'a str,
    comparisons: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Filter> {
        let mut filters = vec![self.all(depth)?];
        while self.keyword("or") {
            filters.push(self.all(depth)?);
        }
        Ok(Filter::Any(filters))
    }

    fn all(&mut self, depth: usize) -> Result<Filter> {
        let mut filters = vec![self.factor(depth)?];
        while self.keyword("and") {
            filters.push(self.factor(depth)?);
        }
        Ok(Filter::All(filters))
    }

    fn factor(&mut self, depth: usize) -> Result<Filter> {
        if depth > MAX_DEPTH {
            return Err(too_large(format_args!("{MAX_DEPTH} levels")));
        }
        if self.keyword("not") {
            return Ok(Filter::Not(self.factor(depth + 1)?.into()));
        }
        if !self.symbol('(') {
            return self.comparison();
        }
        let filter = self.any(depth + 1)?;
        if self.symbol(')') { Ok(filter) } else { Err(self.expected("a closing parenthesis")) }
    }

    fn comparison(&mut self) -> Result<Filter> {
        self.comparisons += 1;
        if self.comparisons > MAX_COMPARISONS {
            return Err(too_large(format_args!("{MAX_COMPARISONS} comparisons")));
        }
        let (start, left) = (Self { ..*self }, self.operand()?);
        let operator = OPERATORS.into_iter().find(|(name, _)| self.keyword(name)).map(|(_, operator)| operator);
        let right = operator.map(|operator| self.operand().map(|right| (operator, right))).transpose()?;
        let (property, operator, constant) = match (left, right) {
            (Operand::Name(name), Some((operator, Operand::Constant(constant)))) => (name, operator, constant),
            (Operand::Constant(constant), Some((operator, Operand::Name(name)))) => {
                (name, Operator { less: operator.greater, greater: operator.less, ..operator }, constant)
            }
            (Operand::Name(name), None) if ![PARTITION_KEY, ROW_KEY].contains(&name.as_str()) => {
                (name, EQUAL, Value::Boolean(true))
            }
            (Operand::Constant(Value::Boolean(true)), None) => return Ok(Filter::All(Vec::new())),
            (Operand::Constant(Value::Boolean(false)), None) => return Ok(Filter::Any(Vec::new())),
            _ => return Err(start.expected("a comparison of a property with a constant, such as Name eq 'Ada',")),
        };
        if [PARTITION_KEY, ROW_KEY].contains(&property.as_str()) && Type::of(&constant) != Type::String {
            return Err(start.expected("text in single quotes to compare a key with"));
        }
        Ok(Filter::Comparison { property, operator, constant })
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            let number = self.leading(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
            self.skip(number.len());
            return parse_number(number).map(Operand::Constant);
        }
        let word = self.leading(is_name_character);
        let lower = word.to_ascii_lowercase();
        if self.rest[word.len()..].starts_with('\'') {
            self.skip(word.len());
            return parse_quoted(&lower, &self.quotation()?).map(Operand::Constant);
        }
        if word.is_empty() {
            return Err(self.expected("a property, a number, or text in single quotes"));
        }
        self.skip(word.len());
        Ok(lower.parse().map_or_else(|_| Operand::Name(word.into()), |truth| Operand::Constant(Value::Boolean(truth))))
    }

    /// Two quotes within it stand for one.
    fn quotation(&mut self) -> Result<String> {
        let mut end = 0;
        while self.rest[end..].starts_with('\'') {
            end += 2 + self.rest[end + 1..].find('\'').ok_or_else(|| self.expected("a closing quote for the text"))?;
        }
        let text = self.rest[1..end - 1].replace("''", "'");
        self.skip(end);
        Ok(text)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.leading(is_name_character).eq_ignore_ascii_case(keyword);
        self.skip(if found { keyword.len() } else { 0 });
        found
    }

    fn symbol(&mut self, symbol: char) -> bool {
        let found = self.rest.starts_with(symbol);
        self.skip(found.into());
        found
    }

    fn leading(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        &self.rest[..self.rest.len() - self.rest.trim_start_matches(belongs).len()]
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> Error {
        let place = if self.rest.is_empty() { "its end".into() } else { quoted(self.rest) };
        invalid(format_args!("the filter needs {what} at {place}"))
    }
}

fn parse_number(number: &str) -> Result<Value> {
    match (number.strip_suffix(['L', 'l']), number.strip_suffix(['D', 'd'])) {
        (Some(digits), _) => Type::Int64.parse(digits),
        (_, Some(digits)) => Type::Double.parse(digits),
        _ => Type::of_number(number).parse(number),
    }
}

fn parse_quoted(prefix: &str, text: &str) -> Result<Value> {
    match prefix {
        "" => Type::String.parse(text),
        "datetime" => Type::DateTime.parse(text),
        "guid" => Type::Guid.parse(text),
        "x" | "binary" => hex::decode(text)
            .map(|bytes| Value::Binary(bytes.into()))
            .map_err(|_| invalid(format_args!("{} is not pairs of hexadecimal digits", quoted(text)))),
        _ => Err(invalid(format_args!(
            "{} is no kind of constant; use datetime, guid or X before a quote",
            quoted(prefix)
        ))),
    }
}
