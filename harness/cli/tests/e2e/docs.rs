//! The commands and links in the manual.

use std::path::PathBuf;

use driftless_core::os::files;

use crate::gate;
use crate::support::{Project, repository};

tests![
    every_command_parses_and_every_link_leads_somewhere,
    the_release_guide_works_as_written
];

fn pages() -> Vec<(PathBuf, String)> {
    let pages = files::under(&repository().join("docs"), "md")
        .unwrap()
        .into_iter()
        .chain([repository().join("README.md")]);
    pages
        .map(|page| (page.clone(), std::fs::read_to_string(page).unwrap()))
        .collect()
}

/// The lines of a page's `console` blocks.
fn commands(text: &str) -> impl Iterator<Item = &str> {
    let blocks = text
        .split("```console\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    blocks
        .flat_map(str::lines)
        .map(|line| line.trim_start_matches("$ "))
}

fn every_command_parses_and_every_link_leads_somewhere() {
    let nowhere = Project::empty();
    let mut count = 0;
    for (page, text) in pages() {
        let ours = |line: &'_ str| {
            Some(
                line.strip_prefix("cargo driftless ")
                    .or(line.strip_prefix("cargo run -p cargo-driftless -- "))?
                    .to_owned(),
            )
        };
        for arguments in commands(&text).filter_map(ours) {
            // A command line that parses gets as far as looking for a workspace.
            nowhere.run(&arguments).exits(2).says("Cargo");
            count += 1;
        }
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap());
        for link in links.filter(|link| !link.is_empty() && !link.starts_with("https:")) {
            assert!(
                page.with_file_name(link).exists(),
                "{}: {link}",
                page.display()
            );
        }
    }
    assert!(count > 20);
}

fn the_release_guide_works_as_written() {
    let project = gate::project();
    project.git("init --quiet");
    let guide = std::fs::read_to_string(repository().join("docs/releases.md")).unwrap();
    for section in guide.split("\n## ") {
        if section.starts_with("Each release") {
            project.commit();
        } else if section.starts_with("When the rules change") {
            project
                .edit("golden/src/main.rs", "rules 1", "rules 2")
                .write("assets/rate.txt", "4");
        }
        for line in commands(section) {
            match line.strip_prefix("git ") {
                Some(arguments) => drop(project.git(arguments)),
                None => drop(
                    project
                        .run(line.strip_prefix("cargo driftless ").unwrap())
                        .exits(0),
                ),
            }
        }
    }
    assert!(project.read("release-notes.md").contains("jackpot"));
}
