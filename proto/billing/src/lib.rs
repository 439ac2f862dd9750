//! Prices, periods and bills. A bill is a pure function of an account's history and of its meter's readings.
//!
//! [`stretches`] cuts a [`Period`] into parts with one payer and one set of [`Prices`]. Each [`Stretch`] turns readings
//! into [`Line`]s, which a [`Bill`] adds up. The stamp does the first two steps, and [`bill()`] the last.

mod bill;
mod client;
mod item;
mod period;
mod prices;
mod stretch;
#[cfg(test)]
mod tests;

pub use bill::{Bill, Charge, Line, Total};
pub use client::{ContainerUsage, Figures, Payer, Usage, bill, usage};
pub use item::{Item, Quantities};
pub use period::{HOUR, MINUTE, Period, Span, floor};
pub use prices::{Prices, Tier};
pub use rust_decimal::Decimal;
pub use stretch::{Contract, PriceHistory, Stretch, stretches};
