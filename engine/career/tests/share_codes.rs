//! Share codes, good and bad.

use career::{
    Career, Choice, CodeError, Draft, Education, Goal, Industry, MAX_CODE_BYTES, Picks, RULES,
    Setup, Shared, decode, decode_for_rules,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Anyone can compute the checksum, so the fields behind it still have to be checked.
fn summed(body: &str) -> String {
    format!("{body}.{:08x}", crc32fast::hash(body.as_bytes()))
}

fn v3(fields: &str) -> String {
    summed(&format!("v3.{RULES}.{fields}"))
}

fn example() -> String {
    v3("20260921.public_university.technology.balance.0120120120")
}

#[test]
fn the_named_example_replays_to_its_ending_and_encodes_to_the_same_text() {
    let Ok(Shared::Replay(run)) = decode(&example()) else {
        panic!("not a replay");
    };
    assert_eq!((run.seed, run.setup.goal), (20260921, Goal::Balance));
    assert!(run.play().ending().is_some());
    assert_eq!(run.play().run().code(), example());
}

/// Both releases wrote this code. Never change it.
#[test]
fn a_code_of_the_releases_is_read_for_their_rules() {
    let code = "v3.1.20260921.public_university.technology.balance.0120120120.e4da048e";
    let Ok(Shared::Replay(run)) = decode_for_rules(code, 1) else {
        panic!("not a replay");
    };
    assert_eq!((run.seed, run.setup.goal), (20260921, Goal::Balance));
    assert_eq!(run.choices().len(), 10);
}

#[test]
fn white_space_line_breaks_and_a_byte_order_mark_do_no_harm() {
    let code = example();
    let pasted = format!("\u{feff} \t{}\r\n  {}\r\n", &code[..30], &code[30..]);
    assert_eq!(decode(&pasted).unwrap(), decode(&code).unwrap());
}

#[test]
fn pasted_text_has_a_limit() {
    let at_limit = format!("{:MAX_CODE_BYTES$}", example());
    assert!(decode(&at_limit).is_ok());
    assert_eq!(decode(&(at_limit + " ")), Err(CodeError::Oversized));
}

#[test]
fn every_truncation_is_called_one() {
    let code = example();
    for length in "v3.".len()..code.len() {
        assert_eq!(decode(&code[..length]), Err(CodeError::Truncated));
    }
}

#[test]
fn an_edit_breaks_the_checksum() {
    let edited = example().replace(".0120", ".1120");
    assert_eq!(decode(&edited), Err(CodeError::Checksum));
}

#[test]
fn other_text_and_other_formats_are_told_apart() {
    for text in ["", "hello", "example.com", "vé.1", &v3("7.....")] {
        assert_eq!(decode(text), Err(CodeError::NotACode), "{text}");
    }
    for format in [1, 4] {
        let code = example().replacen('3', &format.to_string(), 1);
        assert_eq!(decode(&code), Err(CodeError::OtherFormat(format)));
    }
}

#[test]
fn a_code_from_other_rules_is_read_only_for_those_rules() {
    let rules = RULES + 1;
    let code = summed(&format!("v3.{rules}.7.bootcamp.arts.wealth.01"));
    assert_eq!(decode(&code), Err(CodeError::OtherRules(rules)));
    assert!(decode_for_rules(&code, rules).is_ok());
}

#[test]
fn the_seed_must_fit_32_bits() {
    assert!(decode(&v3("4294967295....")).is_ok());
    for seed in ["4294967296", "-1", "", "1e3"] {
        let error = CodeError::OutOfRange("seed", seed.into());
        assert_eq!(decode(&v3(&format!("{seed}...."))), Err(error));
    }
}

#[test]
fn the_setup_must_come_in_order() {
    for (fields, problem) in [
        ("7..arts..", "an industry but no education"),
        ("7.bootcamp..wealth.", "a goal but no industry"),
        ("7.bootcamp.arts..0", "choices but no goal"),
    ] {
        assert_eq!(decode(&v3(fields)), Err(CodeError::OutOfOrder(problem)));
    }
}

#[test]
fn each_value_must_be_one_that_the_game_has() {
    for (fields, what, value) in [
        ("7.castle.arts.wealth.", "education", "castle"),
        ("7.bootcamp.piracy.wealth.", "industry", "piracy"),
        ("7.bootcamp.arts.fame.", "goal", "fame"),
        ("7.bootcamp.arts.wealth.34", "choice", "4"),
        ("7.bootcamp.arts.wealth.0é", "choice", "é"),
    ] {
        let error = CodeError::Unknown(what, value.into());
        assert_eq!(decode(&v3(fields)), Err(error));
    }
}

#[test]
fn an_eleventh_choice_is_refused() {
    let code = v3("7.bootcamp.arts.wealth.00000000000");
    assert_eq!(decode(&code), Err(CodeError::TooManyChoices(11)));
}

#[test]
fn a_v2_code_is_migrated_without_its_goal_and_choices() {
    let picks = Picks::Industry(Education::Bootcamp, Industry::Arts);
    let migrated = Shared::Migrated(Draft { seed: 7, picks });
    assert_eq!(
        decode(&summed("v2.7.bootcamp.arts.fame.0159")),
        Ok(migrated)
    );
    assert!(decode(&summed("v2.4294967296.bootcamp.arts..")).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1024)
    })]

    #[test]
    fn a_code_decodes_to_what_was_encoded(
        seed: u32,
        education in select(&Education::ALL[..]),
        industry in select(&Industry::ALL[..]),
        goal in select(&Goal::ALL[..]),
        choices in vec(select(&Choice::ALL[..]), 0..=10),
    ) {
        let mut career = Career::new(seed, Setup { education, industry, goal });
        choices.iter().for_each(|&choice| career.choose(choice));
        let run = career.run();
        prop_assert_eq!(run.choices(), choices);
        prop_assert_eq!(run.play(), career);
        prop_assert_eq!(decode(&run.code())?, Shared::Replay(run));

        let partial = [Picks::Education(education), Picks::Industry(education, industry)];
        for picks in [Picks::Nothing].into_iter().chain(partial) {
            let draft = Draft { seed, picks };
            prop_assert_eq!(decode(&draft.code())?, Shared::Draft(draft));
        }
    }

    #[test]
    fn a_typo_never_yields_another_game(at in 0..example().len(), typed: char, overwrite: bool) {
        let mut code = example();
        code.replace_range(at..at + usize::from(overwrite), &typed.to_string());
        let decoded = decode(&code);
        prop_assert!(decoded.is_err() || decoded == decode(&example()));
    }
}
