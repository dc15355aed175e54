//! Values that are made up from a type alone.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;

use driftless::__private::{Abilities, Hosted};
use driftless::json::parse;
use driftless::{Result, Simulation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

struct Game<I>(std::marker::PhantomData<I>);

impl<I: Serialize + DeserializeOwned> Simulation for Game<I> {
    const NAME: &'static str = "game";
    const RULES: u32 = 1;
    type Setup = ();
    type Input = I;

    fn start(_: u64, (): ()) -> Result<Self> {
        Ok(Self(std::marker::PhantomData))
    }

    fn step(&mut self, _: &[I]) -> Result<()> {
        Ok(())
    }

    fn state(&self) -> impl Serialize {}
}

/// The values as text, each of which must read as a scenario's would, and whether that was all of `I`.
fn invented<I: Serialize + DeserializeOwned + 'static>() -> (BTreeSet<String>, bool) {
    let game = Abilities::<Game<I>> {
        save: None,
        present: None,
        transmit: None,
        rollback: None,
        fast_forward: None,
        invariants: None,
        strategies: None,
    };
    let samples = game.invent(1, 1500);
    assert!(samples.inputs.iter().all(|json| parse::<I>(json).is_ok()));
    (
        samples.inputs.iter().map(ToString::to_string).collect(),
        samples.unexplored.is_empty(),
    )
}

#[track_caller]
fn assert_explored<I: Serialize + DeserializeOwned + 'static>(parts: &[&str]) {
    let (values, is_whole) = invented::<I>();
    for part in parts {
        assert!(
            values.iter().any(|value| value.contains(part)),
            "no {part} in {values:#?}"
        );
    }
    assert!(is_whole);
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Colour {
    Red,
    Blue,
}

#[derive(Serialize, Deserialize)]
enum Order {
    Wait,
    Buy(u16),
    Move(i8, i8),
    Build {
        at: [u8; 2],
        colour: Option<Colour>,
        count: NonZeroU8,
    },
    Then(Vec<Order>),
}

#[test]
fn every_variant_and_the_ends_of_each_number_come_up() {
    assert_explored::<Order>(&[
        r#""Wait""#,
        r#""Buy": 65535"#,
        r#""Buy": 0"#,
        "[-128, ",
        r#""colour": "Blue""#,
        r#""colour": null"#,
        r#""Then": [{ "Buy""#,
    ]);
}

#[test]
fn a_field_with_a_default_is_both_left_out_and_given() {
    #[derive(Serialize, Deserialize, Default)]
    #[serde(default)]
    struct Setup {
        hardcore: bool,
        size: usize,
        prices: BTreeMap<Colour, f32>,
        names: BTreeMap<u8, String>,
    }
    assert_explored::<Setup>(&[
        "{}",
        r#"{ "hardcore": true }"#,
        r#""size": 4294967295"#,
        r#""Red": 0.5"#,
        r#""255": "#,
    ]);
}

#[test]
fn tagged_enums_and_flattened_structs_are_explored() {
    #[derive(Serialize, Deserialize)]
    struct Place {
        x: i16,
        y: i16,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Internal {
        Stop,
        Go {
            to: Place,
            x: u8,
            speed: Option<bool>,
        },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Stop,
        Paint(Colour),
    }
    #[derive(Serialize, Deserialize)]
    struct Flat {
        player: u8,
        #[serde(flatten)]
        place: Place,
    }
    assert_explored::<Internal>(&[
        r#""type": "Stop""#,
        r#""x": -32768"#,
        r#""Go", "x": 255"#,
        r#""speed": true"#,
    ]);
    assert_explored::<Adjacent>(&[r#""t": "Stop""#, r#""c": "Blue", "t": "Paint""#]);
    assert_explored::<Flat>(&[r#""player": 255"#, r#""y": 32767"#]);
}

#[test]
fn a_type_that_does_not_say_what_it_wants_is_reported() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Pair { a: u8, b: u8 },
        Number(u8),
    }
    assert!(!invented::<Untagged>().1);
    assert_eq!(invented::<std::net::Ipv4Addr>(), (BTreeSet::new(), false));
}
