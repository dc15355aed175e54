//! Making text from an engine or a file safe to print.

/// Whether a character would act on a terminal, reorder the text around it, or be refused in XML.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text from an engine or a file, on one line, with nothing that a terminal or a CI log acts on.
pub(super) fn plain(text: &str) -> String {
    let escape = |c: char| match is_unsafe(c) {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    let text = text
        .chars()
        .map(escape)
        .collect::<String>()
        .replace("##[", "## [");
    match text.trim_start().starts_with("::") {
        true => format!("\\{text}"),
        false => text,
    }
}

/// As [`plain`], but with its line breaks.
pub(super) fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_workflow_commands_become_text() {
        assert_eq!(plain("a\x1b[31m\n::error::x"), "a\\u{1b}[31m\\n::error::x");
        assert_eq!(
            plain("  ::add-mask::x ##[group]"),
            "\\  ::add-mask::x ## [group]"
        );
    }
}
