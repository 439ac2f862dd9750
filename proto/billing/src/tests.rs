use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use wasctl_proto::{ErrorKind, Result, Timestamp, api, decode, encode};

use crate::prices::decimal;
use crate::*;

const GIB: u64 = 1 << 30;

fn time(text: &str) -> Timestamp {
    Period::time(text).unwrap()
}

fn prices(currency: &str, item: Item, tiers: &[(u64, &str)]) -> Result<Prices> {
    let tiers = tiers.iter().map(|&(above, price)| Ok(Tier { above, price: decimal(price)? }));
    Prices::new(currency, BTreeMap::from([(item, tiers.collect::<Result<_>>()?)]))
}

fn contract(since: &str, group: Option<&str>, plan: Option<&str>) -> Contract {
    Contract { since: time(since), group: group.map(Into::into), plan: plan.map(Into::into) }
}

/// The bill of an account that uses so much of the item in each second.
fn steady(span: Span, item: Item, rate: u64, contracts: &[Contract], plans: &BTreeMap<String, PriceHistory>) -> Bill {
    let reading = |time: Timestamp| {
        let mut reading = Quantities::default();
        reading[item] = u128::from(rate) * u128::from(time.since(Timestamp(0)).as_secs());
        reading
    };
    let stretches = stretches(span.clone(), contracts, plans).unwrap();
    let lines = stretches.iter().flat_map(|stretch| stretch.lines("home", &stretch.times().map(reading)).unwrap());
    Bill::new(span, true, lines.collect()).unwrap()
}

fn on_one_plan(span: Span, item: Item, rate: u64, prices: Prices) -> Bill {
    let plans = BTreeMap::from([("plan".into(), vec![(Timestamp(0), Some(prices))])]);
    steady(span, item, rate, &[contract("2020-01-01", None, Some("plan"))], &plans)
}

fn month(text: &str) -> Span {
    Period::month(text).unwrap().resolve(Timestamp(0), MINUTE).unwrap()
}

fn amounts(bill: &Bill) -> Vec<String> {
    let amount = |line: &Line| line.charge.as_ref().map_or("-".into(), |charge| charge.amount.to_string());
    bill.lines.iter().map(amount).collect()
}

fn due(bill: &Bill) -> Vec<String> {
    bill.totals.iter().map(|total| format!("{} {}", total.due, total.currency)).collect()
}

#[test]
fn storage_costs_the_same_in_months_of_any_length_and_each_tier_prices_only_its_share() {
    for name in ["2027-01", "2027-02", "2028-02", "2027-04"] {
        let prices = prices("eur", Item::Storage, &[(0, "0"), (10 * GIB, "0.023"), (100 * GIB, "0.011")]).unwrap();
        let bill = on_one_plan(month(name), Item::Storage, 150 * GIB, prices);
        assert_eq!(amounts(&bill), ["0.000000", "2.070000", "0.550000"]);
        assert_eq!(bill.lines.iter().map(|line| line.quantity.to_string()).collect::<Vec<_>>(), ["10", "90", "50"]);
        assert_eq!(due(&bill), ["2.62 EUR"]);
    }
}

#[test]
fn a_half_is_rounded_up_in_a_line_and_again_in_the_currencys_smallest_coin() {
    let sixty_reads = |currency, price| {
        let prices = prices(currency, Item::Reads, &[(0, price)]).unwrap();
        on_one_plan(time("2027-01-01")..time("2027-01-01T00:01"), Item::Reads, 1, prices)
    };
    assert_eq!(amounts(&sixty_reads("USD", "0.000025")), ["0.000002"]);
    assert_eq!(amounts(&sixty_reads("USD", "0.000024999")), ["0.000001"]);
    assert_eq!(due(&sixty_reads("USD", "0.75")), ["0.05 USD"]);
    assert_eq!(due(&sixty_reads("USD", "0.7499")), ["0.04 USD"]);
    assert_eq!(due(&sixty_reads("JPY", "25")), ["2 JPY"]);
    assert_eq!(due(&sixty_reads("KWD", "25")), ["1.500 KWD"]);
}

#[test]
fn the_most_that_can_be_stored_at_the_highest_price_is_exact() {
    let prices = prices("USD", Item::Storage, &[(0, "999999999.999999999")]).unwrap();
    let bill = on_one_plan(month("2027-01"), Item::Storage, 1 << 63, prices);
    assert_eq!(amounts(&bill), ["8589934591999999991.410065"]);
}

#[test]
fn an_amount_that_cannot_be_exact_is_an_error() {
    let prices = prices("USD", Item::Reads, &[(0, "1000000000")]).unwrap();
    let stretch = Stretch { span: month("2027-01"), month: month("2027-01"), group: None, plan: Some(("p", &prices)) };
    let mut readings = [Quantities::default(); 3];
    readings[2][Item::Reads] = 1 << 64;
    assert_eq!(stretch.lines("home", &readings).unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn each_change_counts_from_its_moment_and_currencies_stay_apart() {
    let flat = |currency, price| prices(currency, Item::Writes, &[(0, price)]).ok();
    let plans = BTreeMap::from([
        ("old".into(), vec![(Timestamp(0), flat("EUR", "1")), (time("2027-01-03"), flat("EUR", "2"))]),
        ("new".into(), vec![(Timestamp(0), flat("USD", "10"))]),
    ]);
    let contracts = [
        contract("2027-01-01", None, None),
        contract("2027-01-02", None, Some("old")),
        contract("2027-01-02T12:00", None, Some("old")),
        contract("2027-01-04", Some("acme"), Some("old")),
        contract("2027-01-05", Some("acme"), Some("new")),
    ];
    let bill = steady(time("2026-12-01")..time("2027-01-06"), Item::Writes, 1, &contracts, &plans);
    assert_eq!(amounts(&bill), ["-", "86.400000", "172.800000", "172.800000", "864.000000"]);
    assert_eq!(bill.lines.iter().filter(|line| line.group.is_some()).count(), 2);
    assert_eq!(due(&bill), ["432.00 EUR", "864.00 USD"]);
}

#[test]
fn at_random_the_parts_of_a_period_add_up_to_it_and_the_future_changes_nothing() {
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (item, rate) = (Item::ALL[seed as usize % Item::ALL.len()], rng.random_range(1..1_000_000));
        let mut moments = |count| {
            let draw = |_| time("2027-01-01").plus(MINUTE * rng.random_range(0..150_000));
            let mut moments: Vec<_> = (0..count).map(draw).collect();
            moments.sort();
            moments
        };
        let (ends, changes, versions) = (moments(3), moments(5), moments(5));
        let a_month = if item.is_held() { rate } else { rate * 2_500_000 };
        let mut version = |since| {
            let step = rng.random_range(1..=a_month);
            let tier = |n| Tier { above: n * step, price: Decimal::new(rng.random_range(0..5_000_000_000), 9) };
            (since, Some(Prices::new("EUR", BTreeMap::from([(item, (0..4).map(tier).collect())])).unwrap()))
        };
        let history = [Timestamp(0)].into_iter().chain(versions).map(&mut version).collect();
        let mut plans =
            BTreeMap::<_, PriceHistory>::from([("a".into(), history), ("b".into(), vec![version(Timestamp(0))])]);
        let plan = |(n, since): (usize, _)| Contract { since, group: None, plan: Some(["a", "b"][n % 2].into()) };
        let mut contracts: Vec<_> = [Timestamp(0)].into_iter().chain(changes).enumerate().map(plan).collect();

        let [whole, first, second] =
            [(0, 2), (0, 1), (1, 2)].map(|(from, to)| steady(ends[from]..ends[to], item, rate, &contracts, &plans));
        let used = |bill: &Bill| bill.lines.iter().map(|line| line.used).sum::<u128>();
        assert_eq!(used(&whole), u128::from(rate * ends[2].since(ends[0]).as_secs()), "seed {seed}");
        assert_eq!(used(&whole), used(&first) + used(&second), "seed {seed}");
        let total = |bill: &Bill| bill.totals.iter().map(|total| total.amount).sum::<Decimal>();
        // Only the line that the cut goes through is rounded differently.
        assert!((total(&whole) - total(&first) - total(&second)).abs() <= Decimal::new(1, 6), "seed {seed}");

        contracts.retain(|contract| contract.since < ends[1]);
        plans.values_mut().for_each(|history| history.retain(|(since, _)| *since < ends[1]));
        assert_eq!(steady(ends[0]..ends[1], item, rate, &contracts, &plans), first, "seed {seed}");
    }
}

#[test]
fn prices_that_make_no_sense_are_refused_and_the_rest_travel_whole() {
    let many: Vec<_> = (0..11).map(|above| (above, "1")).collect();
    let bad: [&[_]; 7] = [
        &[(1, "1")],
        &[(0, "1"), (5, "1"), (5, "2")],
        &[(0, "-0.1")],
        &[(0, "1000000000.1")],
        &[(0, "0.0000000001")],
        &[(0, "1,5")],
        &many,
    ];
    for tiers in bad {
        assert_eq!(prices("EUR", Item::Reads, tiers).unwrap_err().kind, ErrorKind::Invalid, "{tiers:?}");
    }
    assert!(["", "EURO", "€", "=1+"].iter().all(|currency| prices(currency, Item::Reads, &[]).is_err()));
    for item in Item::ALL {
        let good = prices("EUR", item, &[(0, "0.1000000000000"), (7, "0.000000001")]).unwrap();
        assert_eq!(Prices::try_from(&api::Prices::from(&good)).unwrap(), good);
        assert_eq!(decode::<Prices>(&encode(&good).unwrap()).unwrap(), good);
    }
}

#[test]
fn periods_are_read_as_people_write_them() {
    let now = time("2027-03-15T10:20:30");
    let resolved = |from: Option<&str>, to: Option<&str>, step| {
        Period { from: from.map(time), to: to.map(time) }.resolve(now, step).map_err(|error| error.kind)
    };
    assert_eq!(resolved(None, None, HOUR), Ok(month("2027-03")));
    assert_eq!(resolved(None, Some("2027-01-01"), HOUR), Ok(month("2026-12")));
    assert_eq!(resolved(Some("2027-01-01 05:45+05:45"), None, HOUR), Ok(time("2027-01-01")..time("2027-04-01")));
    assert!(resolved(Some("2027-03-01T00:01Z"), None, MINUTE).is_ok());
    for (from, step) in [("2027-03-01T00:01", HOUR), ("2027-03-01T00:00:01", MINUTE), ("2027-04-01", MINUTE)] {
        assert_eq!(resolved(Some(from), None, step), Err(ErrorKind::Invalid));
    }
    assert!(
        ["", "2027", "2027-13", "2027-01-01", "1969-12", "9999-12"].iter().all(|text| Period::month(text).is_err())
    );
    assert!(["", "today", "2027-02-30", "1960-01-01", "3000-01-01"].iter().all(|text| Period::time(text).is_err()));
}
