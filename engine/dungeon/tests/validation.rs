//! What the validator accepts and refuses.

use driftless::{Session, SessionLimits};
use std::time::Duration;

use dungeon::{
    FormatError, Game, Input, LoggedGame, MAX_LOG_BYTES, Place, Refusal, Setup, account_seed,
    validate,
};

const SECRET: &[u8] = b"server secret";
const HOUR_MS: i64 = 3_600_000;

/// Ada's first second of play.
fn played(inputs: &[Input]) -> LoggedGame {
    let mut player = LoggedGame::new(account_seed(SECRET, "ada"), Setup::default());
    player.step(&[Input::Travel(Place::Crypt), Input::StartCombat]);
    player.step(inputs);
    player.fast_forward(18);
    player
}

fn validate_after(log: &[u8], passed_ms: u64) -> Result<Game, Refusal> {
    validate(log, SECRET, "ada", Duration::from_millis(passed_ms))
}

#[test]
fn the_seed_is_sha_256_over_the_secret_and_the_account() {
    // printf '\6\0\0\0\0\0\0\0secretada' | sha256sum
    assert_eq!(
        account_seed(b"secret", "ada").swap_bytes(),
        0x44b8_aa40_d279_2337
    );
    assert_ne!(account_seed(b"ab", "c"), account_seed(b"a", "bc"));
}

#[test]
fn a_log_is_worthless_to_another_account_or_server() {
    let log = played(&[]).log();
    for (secret, account) in [(SECRET, "bob"), (b"another secret", "ada")] {
        let result = validate(&log, secret, account, Duration::MAX);
        assert_eq!(result, Err(Refusal::WrongSeed));
    }
}

#[test]
fn a_log_may_claim_the_time_that_has_passed_and_no_more() {
    let player = played(&[]);
    assert_eq!(
        validate_after(&player.log(), 1000).as_ref(),
        Ok(player.game())
    );
    let refusal = Refusal::TooLong {
        claimed_ms: 1000,
        passed_ms: 999,
    };
    assert_eq!(validate_after(&player.log(), 999), Err(refusal));
}

#[test]
fn an_absence_is_capped_on_replay_and_counts_in_full_as_time_passed() {
    let log = played(&[Input::Absence { ms: 9 * HOUR_MS }]).log();
    let claimed_ms = 9 * HOUR_MS as u64 + 1000;
    let capped = played(&[Input::Absence { ms: 8 * HOUR_MS }]);
    assert_eq!(validate_after(&log, claimed_ms).as_ref(), Ok(capped.game()));
    let early = validate_after(&log, claimed_ms - 1);
    assert!(matches!(early, Err(Refusal::TooLong { .. })));
}

#[test]
fn a_negative_absence_buys_no_time() {
    let log = played(&[60_000, -60_000].map(|ms| Input::Absence { ms })).log();
    let result = validate_after(&log, 60_999);
    assert!(matches!(result, Err(Refusal::TooLong { .. })));
}

#[test]
fn an_enormous_claim_is_refused_without_being_played() {
    let mut player = played(&[Input::StopCombat, Input::Absence { ms: i64::MAX }]);
    player.fast_forward(u64::MAX);
    let result = validate_after(&player.log(), u64::MAX);
    assert!(matches!(result, Err(Refusal::TooLong { .. })));
}

#[test]
fn a_damaged_log_is_refused_with_the_cause() {
    let player = played(&[]);
    let log = player.log();
    let mut tampered = log.clone();
    tampered[40] ^= 1;
    let limit_bytes = MAX_LOG_BYTES;
    for (bytes, error) in [
        (log[..log.len() - 1].to_vec(), FormatError::Truncated),
        (tampered, FormatError::Checksum),
        ([&log[..], b"\n"].concat(), FormatError::Truncated),
        (player.game().save(), FormatError::WrongKind("log")),
        (
            vec![0; limit_bytes + 1],
            FormatError::Oversized { limit_bytes },
        ),
    ] {
        assert_eq!(validate_after(&bytes, 1000), Err(error.into()));
    }
}

#[test]
fn an_hour_at_an_input_a_second_is_kilobytes_and_validates_in_flat_memory() {
    let mut player = played(&[]);
    for _ in 1..3600 {
        player.step(&[Input::StartCombat]);
        player.fast_forward(19);
    }
    let log = player.log();
    assert!(log.len() < 8000, "{} bytes", log.len());
    let heap = allocation_counter::measure(|| {
        assert_eq!(validate_after(&log, 3_600_000).as_ref(), Ok(player.game()));
    });
    assert!(heap.bytes_max < 32 << 10, "{heap:?}");
}

#[test]
fn a_game_that_was_quit_and_caught_up_validates_and_an_edited_save_gains_nothing() {
    let quit = played(&[]);
    let resume = |save: &[u8]| LoggedGame::resume(save, &quit.log(), 1000 + HOUR_MS).unwrap();
    let (honest, report) = resume(&quit.game().save_at(1000));
    assert_eq!(report.ticks, 72_000);

    let mut richer = quit.game().clone();
    richer.catch_up(8 * HOUR_MS);
    let (cheat, _) = resume(&richer.save_at(1000));
    assert_ne!(cheat.game(), honest.game());
    for player in [&honest, &cheat] {
        assert_eq!(
            validate_after(&player.log(), 3_601_050).as_ref(),
            Ok(honest.game())
        );
    }
}

#[test]
fn a_save_that_is_newer_than_its_log_is_refused_and_an_older_one_takes_the_log_back() {
    let earlier = played(&[]);
    let mut later = earlier.clone();
    later.fast_forward(400);
    let resumed = LoggedGame::resume(&later.save_at(0), &earlier.log(), 0);
    assert_eq!(resumed.err(), Some(Refusal::NewerSave));

    let (player, _) = LoggedGame::resume(&earlier.save_at(0), &later.log(), 0).unwrap();
    let validated = validate_after(&player.log(), 60_000);
    assert_eq!(validated.as_ref(), Ok(player.game()));
}

#[test]
fn a_log_that_was_cut_short_is_not_resumed() {
    let quit = played(&[]);
    let (save, log) = (quit.game().save_at(0), quit.log());
    let resumed = LoggedGame::resume(&save, &log[..log.len() - 20], 0);
    assert_eq!(resumed.err(), Some(FormatError::Truncated.into()));
}

/// The first release wrote both files. Never write them again with a later one.
#[test]
fn a_log_and_a_save_of_the_first_release_open_whole() {
    let old = include_bytes!("first-release/ada.log");
    assert_eq!(validate_after(old, u64::MAX), Err(Refusal::OtherRules(1)));

    let upgraded = dungeon::upgrade_log(old).unwrap();
    let session = Session::open(
        &upgraded,
        SessionLimits {
            ticks: 12_000,
            bytes: 1000,
        },
    )
    .unwrap();
    let mut inputs = Vec::new();
    let list = |tick, these: &[Input]| {
        inputs.push((tick, these.to_vec()));
        Ok(())
    };
    session.for_each_input(list).unwrap();
    assert_eq!(
        (session.seed(), session.ticks()),
        (account_seed(b"example secret", "ada"), 12_000)
    );
    assert_eq!(
        inputs,
        [
            (1, vec![Input::Travel(Place::Crypt), Input::StartCombat]),
            (12_000, vec![Input::Absence { ms: 3_000_000 }])
        ]
    );

    let save = include_bytes!("first-release/ada.save");
    assert_eq!(Game::load(save).unwrap().save(), save);
}

/// The second release wrote both files, after ten minutes in the crypt. Never write them again.
#[test]
fn a_log_and_a_save_of_the_second_release_are_validated_and_resumed() {
    let log = include_bytes!("second-release/ada.log");
    let save = include_bytes!("second-release/ada.save");
    assert_eq!(validate_after(log, 600_000).unwrap().save_at(600_000), save);

    let (player, report) = LoggedGame::resume(save, log, HOUR_MS).unwrap();
    assert_eq!(report.ticks, 60_000);
    let validated = validate_after(&player.log(), HOUR_MS as u64);
    assert_eq!(validated.as_ref(), Ok(player.game()));
}
