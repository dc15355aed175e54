//! How well and how soon the gate's search finds a changed rule. Name `depths`, `memory` or
//! `mutants`; `docs/search.md` has the methods. Linux only.

mod depths;
mod mutants;
mod scratch;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("depths") => depths::times(),
        Some("memory") => depths::memory(),
        Some("mutants") => mutants::run(),
        _ => {
            eprintln!("name one: depths (needs cargo-fuzz), memory, mutants (needs cargo-mutants)")
        }
    }
}
