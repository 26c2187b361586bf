//! Reads from an error message the member, symbol, option or header that does not exist.

use regex::regex;

const MAX_NAMES: usize = 3;

#[derive(Debug, PartialEq)]
pub(super) struct MissingName {
    pub name: String,
    /// The innermost class or namespace in which the name was looked up.
    pub scope: Option<String>,
}

/// Knows the messages of clang, GCC, MSVC, the linkers and LLVM's own option parsers.
pub(super) fn names_in(log: &str) -> Vec<MissingName> {
    let log = log.replace(['‘', '’', '`', '"'], "'");
    let patterns = [
        // GCC's words contain clang's, so they are tried first.
        regex!(r"'(?<scope>[^'\n]+)'(?: \{aka [^}\n]+\})? has no member named '(?<name>\w+)'"),
        regex!(
            r"no (?:member|type|template) named '(?<name>\w+)'(?: in (?:namespace )?'(?<scope>[^'\n]+)')?"
        ),
        regex!(r"'(?<name>\w+)' ?:? is not a member of '(?<scope>[^'\n]+)'"),
        regex!(r"(?:undeclared identifier|unknown type name) '(?<name>\w+)'"),
        regex!(
            r"'(?<name>\w+)' ?:? (?:was not declared|has not been declared|does not name a type|undeclared identifier|identifier not found)"
        ),
        regex!(
            r"(?:undefined (?:hidden )?symbol:?|undefined reference to|unresolved external symbol) '?(?:[^'(\n]* )?(?<name>[\w:]+)(?:[(<']|(?m:$))"
        ),
        regex!(
            r"(?i:unknown|unsupported|unrecognized) (?:command[ -]line )?(?:argument|option|warning option|pass name|\w+ pass):? '(?:-W(?:no-)?|-+)?(?<name>\w[\w.-]*)"
        ),
        regex!(
            r"(?:error: '?|include file: ')[\w/-]*/(?<name>[\w-]+\.(?:h|def|inc))(?:' file not found|'?: No such file)"
        ),
    ];
    let mut names = Vec::new();
    for found in patterns.iter().flat_map(|pattern| pattern.captures_iter(&log)) {
        let mut path = split_symbol(&found["name"]);
        let Some(name) = path.pop() else { continue };
        let scope = found.name("scope").and_then(|scope| scope.as_str().split('<').next());
        let scope = scope.and_then(|scope| scope.rsplit([':', ' ']).next()).map(str::to_owned);
        if names.len() < MAX_NAMES && names.iter().all(|known: &MissingName| known.name != name) {
            names.push(MissingName { name, scope: scope.or(path.pop()) });
        }
    }
    names
}

/// Splits `a::b::c` into its names, and likewise the mangled `_ZN1a1b1cEv`, where each name follows
/// its length.
fn split_symbol(symbol: &str) -> Vec<String> {
    let Some(mangling) = regex!("^_?_ZN?K?").find(symbol) else {
        return symbol.split("::").filter(|name| !name.is_empty()).map(str::to_owned).collect();
    };
    let mut rest = &symbol[mangling.end()..];
    let mut names = Vec::new();
    while let Some(length) = crate::text::leading_number(rest)
        && let Some((name, after)) =
            rest.trim_start_matches(|c: char| c.is_ascii_digit()).split_at_checked(length as usize)
    {
        names.push(name.to_owned());
        rest = after;
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_has_its_own_words_for_a_missing_name() {
        for (log, scope, name) in [
            ("a.cpp:1:2: error: no member named 'spin' in 'loom::Cog<int>'", Some("Cog"), "spin"),
            ("error: ‘class loom::Cog’ has no member named ‘spin’", Some("Cog"), "spin"),
            ("error C2039: 'spin': is not a member of 'loom::Cog'", Some("Cog"), "spin"),
            ("error: ‘spin’ was not declared in this scope", None, "spin"),
            ("ld.lld: error: undefined symbol: loom::Cog::spin(int) const", Some("Cog"), "spin"),
            ("undefined reference to `loom::Cog::spin()'", Some("Cog"), "spin"),
            ("libx.so: undefined symbol: _ZNK4loom3Cog4spinEv", Some("Cog"), "spin"),
            (
                "opt: Unknown command line argument '-spin-cogs=2'.  Try: 'opt --help'",
                None,
                "spin-cogs",
            ),
            ("clang: error: unknown argument: '-fspin-cogs'", None, "fspin-cogs"),
            ("fatal error: 'loom/ADT/Cog.h' file not found", None, "Cog.h"),
        ] {
            let expected = MissingName { name: name.to_owned(), scope: scope.map(str::to_owned) };
            assert_eq!(names_in(log), [expected], "{log}");
        }
    }
}
