//! Which tags are releases, here and on the remote.

use std::cmp::Reverse;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::git::{Repository, Revision, git};
use crate::error::Result;
use crate::os::process::{self, Group};

/// How long the remote gets to list its tags.
const REMOTE_TIME: Duration = Duration::from_secs(20);

impl Repository {
    /// The tags that match `pattern`, or else those that read as a version. The highest is first.
    pub fn releases(&self, pattern: Option<&str>) -> Result<Vec<Revision>> {
        let mut tags = self.tags(&Vec::from_iter(["--"].into_iter().chain(pattern)))?;
        tags.retain(|tag| is_release(&tag.label, pattern));
        // Git would put every `v1.0` above every `2.0`.
        tags.sort_by_key(|tag| Reverse(version(&tag.label)));
        Ok(tags)
    }

    /// The tags of commits that pass a filter of `git tag`, such as `--merged HEAD`.
    pub fn tags(&self, filter: &[&str]) -> Result<Vec<Revision>> {
        let format =
            "--format=%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)";
        let list = [
            "-c",
            "versionsort.suffix=-",
            "tag",
            "--sort=-version:refname",
            format,
            "--list",
        ];
        let revision = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [label, .., "commit" | "tag", commit] => Some(Revision::new(label, commit)),
            _ => None,
        };
        let listing = self.text(&[&list, filter].concat())?;
        Ok(listing.lines().filter_map(revision).collect())
    }

    /// The remote that this was cloned from, if there is one.
    pub fn remote(&self) -> Result<Option<String>> {
        let remotes = self.text(&["remote"])?;
        let origin = remotes.lines().find(|name| *name == "origin");
        Ok(origin.or(remotes.lines().next()).map(str::to_owned))
    }

    /// Whether this was cloned with `--no-tags`.
    pub fn skips_tags(&self, remote: &str) -> Result<bool> {
        let option = self.answer(&["config", "--get", &format!("remote.{remote}.tagOpt")])?;
        Ok(option.is_some_and(|option| option.trim() == "--no-tags"))
    }

    /// The names of a remote's releases, or `None` if it cannot be asked.
    pub fn remote_releases(
        &self,
        remote: &str,
        pattern: Option<&str>,
    ) -> Result<Option<Vec<String>>> {
        let refs = format!("refs/tags/{}", pattern.unwrap_or("*"));
        let mut command = git(
            &self.dir,
            &["ls-remote", "--quiet", "--refs", "--", remote, &refs],
        );
        command.env("GIT_TERMINAL_PROMPT", "0");
        Ok(text_in_time(command)?.map(|listing| {
            let tags = listing
                .lines()
                .filter_map(|line| line.split_once("\trefs/tags/"));
            let releases = tags.filter(|(_, name)| is_release(name, pattern));
            releases.map(|(_, name)| name.to_owned()).collect()
        }))
    }
}

/// What a command prints, if it succeeds within [`REMOTE_TIME`].
fn text_in_time(command: Command) -> Result<Option<String>> {
    let (group, pipes) = Group::spawn(command)?;
    let reader = thread::spawn(|| io::read_to_string(pipes.stdout));
    let began = Instant::now();
    while group.status().is_none() && began.elapsed() < REMOTE_TIME {
        thread::sleep(Duration::from_millis(5));
    }
    let has_answered = group.status().is_some_and(|status| status.success());
    group.kill();
    process::check_interrupt()?;
    let text = has_answered.then(|| reader.join().expect("reading does not panic"));
    Ok(text.and_then(Result::ok))
}

/// For a tag that git has listed, and so has matched against any `pattern` already.
fn is_release(tag: &str, pattern: Option<&str>) -> bool {
    pattern.is_some() || version(tag).is_some()
}

/// The numbers of a tag such as `v1.2.0-rc.1`, `game-v1.2b`, `game@1.2` or `release/12`.
fn version(tag: &str) -> Option<Vec<u64>> {
    let says_release = tag.to_lowercase().contains("release");
    tag.split(|c: char| !c.is_alphanumeric() && c != '.')
        .find_map(|word| {
            let (prefix, rest) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
            let dotted = rest.split(char::is_alphabetic).next()?;
            let numbers: Vec<u64> = dotted
                .split('.')
                .map_while(|part| part.parse().ok())
                .collect();
            (numbers.len() > 1 || prefix.eq_ignore_ascii_case("v") || says_release)
                .then_some(numbers)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tags_that_read_as_versions_are_releases() {
        assert_eq!(version("v1.10.0-rc.1"), Some(vec![1, 10, 0]));
        assert_eq!(
            (version("v2"), version("0.3")),
            (Some(vec![2]), Some(vec![0, 3]))
        );
        assert!(
            ["nightly", "vendor", "2026-01-31", "rev2"]
                .iter()
                .all(|tag| version(tag).is_none())
        );
    }

    #[test]
    fn a_version_is_found_among_other_words() {
        for tag in [
            "game-v1.2",
            "game2-v1.2",
            "v1.2b",
            "game@1.2",
            "crates/game/V1.2+steam",
            "game1.2",
        ] {
            assert_eq!(version(tag), Some(vec![1, 2]), "{tag}");
        }
        assert_eq!(version("Release/12"), Some(vec![12]));
    }
}
