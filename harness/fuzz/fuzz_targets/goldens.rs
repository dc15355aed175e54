//! Any snapshot file can be read, through insta too, and compared.
#![no_main]

use driftless_core::compare::{checkpoints, members};
use driftless_core::model::golden::Golden;
use driftless_core::model::trajectory::Summary;
use driftless_fuzz::{scenarios, sow};

fn seeds() -> impl Iterator<Item = String> {
    let summary = Summary {
        fingerprint: "0123abcd".into(),
        checkpoints: vec![(0, "ab".into()), (10, "cd".into())],
    };
    scenarios()
        .map(move |each| Golden::new(&each, 1, std::slice::from_ref(&summary)).snapshot(&each.name))
}

libfuzzer_sys::fuzz_target!(init: sow("goldens", seeds()), |text: &str| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let name = file.path().file_name().unwrap().to_str().unwrap();
    let read = Golden::read(file.path().parent().unwrap(), name).ok().flatten();
    for golden in read.into_iter().chain(Golden::parse(text).ok()) {
        let mut other = golden.clone();
        other.summary.fingerprint.push('0');
        other.members.push("0".into());
        assert!(checkpoints(&golden.summary, &other.summary).is_some());
        assert_eq!(members(&golden, &other), [golden.members.len()]);
    }
});
