//! How soon the gate's search finds a changed rule, and in how much memory. Name `depths` or
//! `memory`; `docs/search.md` has the methods. Linux only.

mod depths;
mod scratch;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("depths") => depths::times(),
        Some("memory") => depths::memory(),
        _ => eprintln!("name one: depths (needs cargo-fuzz), memory"),
    }
}
