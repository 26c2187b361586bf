//! Finds the functions that a diff changes.
//!
//! A hunk's header names the last definition above the hunk, which may have ended before the first
//! changed line. So each hunk is read from the top, and as in git, a line that starts in the first
//! column begins a new definition.

use regex::regex;

use crate::record::diff::{self, FileDiff, Line};

#[derive(Clone, Copy, PartialEq)]
pub struct Definition<'a> {
    pub name: &'a str,
    /// A class's methods are indented, so a change to one counts as a change to the class.
    pub is_class: bool,
}

/// What encloses the current line, in the old file or the new.
#[derive(Clone, Copy, Default, PartialEq)]
enum Scope<'a> {
    #[default]
    Nothing,
    Function(Definition<'a>),
    /// The lines above a function's name, such as `static void`. The flag is set if one changed.
    Preamble(bool),
}

/// Each line of a file's hunks, with the definition that it changes, if it does.
pub fn lines(file: &FileDiff) -> impl Iterator<Item = (Line<'_>, Option<Definition<'_>>)> {
    let is_code = !is_prose(&file.change.path);
    let (mut old, mut new) = (Scope::Nothing, Scope::Nothing);
    diff::lines(&file.hunks).map(move |line| {
        let changed = match line {
            _ if !is_code => None,
            Line::Header(header) => {
                old = Scope::at_header(header.function);
                new = old;
                None
            }
            Line::Context(text) => old.advance(text, false).or(new.advance(text, false)),
            Line::Removed(text) => old.advance(text, true),
            Line::Added(text) => new.advance(text, true),
        };
        (line, changed)
    })
}

/// The names of the functions that a file's diff changes, from top to bottom.
pub fn changed(file: &FileDiff) -> Vec<&str> {
    let mut names = Vec::from_iter(lines(file).filter_map(|(_, changed)| Some(changed?.name)));
    names.dedup();
    names
}

fn is_prose(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| matches!(end, "rst" | "md" | "txt" | "html"))
}

impl<'a> Scope<'a> {
    /// git truncates a long header, so one in which no name is found is used as the name.
    fn at_header(header: &'a str) -> Self {
        let encloses = !header.is_empty()
            && !header.ends_with([';', ':', '}'])
            && !header.starts_with("namespace");
        match definition(header) {
            Some(found) if !header.ends_with([';', '}']) => Self::Function(found),
            _ if encloses => Self::Function(Definition { name: header, is_class: false }),
            _ => Self::Nothing,
        }
    }

    /// Moves past one line, and returns the definition that this line changes, if any.
    fn advance(&mut self, text: &'a str, is_changed: bool) -> Option<Definition<'a>> {
        let text = text.trim_end();
        match (text.bytes().next()?, *self) {
            (b'}' | b'/', _) => *self = Self::Nothing,
            (b'a'..=b'z' | b'A'..=b'Z' | b'_', before) if !is_label(text) => {
                let is_changed = is_changed || before == Self::Preamble(true);
                let found = definition(text);
                *self = match found {
                    _ if text.ends_with([';', '}']) => Self::Nothing,
                    Some(found) => Self::Function(found),
                    None if text.ends_with('{') => Self::Nothing,
                    None => Self::Preamble(is_changed),
                };
                return found.filter(|_| is_changed);
            }
            (_, Self::Function(own)) => return is_changed.then_some(own),
            (_, Self::Nothing | Self::Preamble(_)) => {}
        }
        None
    }
}

/// Matches `public:`, or the label of a basic block, which a comment may follow.
fn is_label(text: &str) -> bool {
    text.split(' ').next().is_some_and(|word| word.ends_with(':') && !word.ends_with("::"))
}

/// What a line defines, without its return type and parameters.
fn definition(line: &str) -> Option<Definition<'_>> {
    let record = regex!(
        r"(?-u)^(?:template *<[ -~]*> *)?(?:class|struct|union|enum(?: class)?|def|defm|multiclass) +(?:[A-Z_]+_[A-Z_]+ +)?([\w:]+) *(?:$|[{:<(]|final)"
    );
    let function = regex!(
        r"(?-u)((?:\w+(?:<[\w ,:*]*>)?::)*(?:operator *(?:\(\)|[!%&*-/<=>\[\]^|~]+)|~?[\w.$]+)) ?\("
    );
    if let Some(found) = record.captures(line) {
        let is_class = !line.starts_with("def");
        return Some(Definition { name: found.get(1)?.as_str(), is_class });
    }
    let mut calls = function.captures_iter(line).filter_map(|found| found.get(1));
    let found = calls.find(|found| !is_attribute(found.as_str()))?;
    // What `TEST(Suite, Name) {` defines is in its arguments.
    let is_macro = found.start() == 0 && !found.as_str().contains(char::is_lowercase);
    let name = if is_macro { line.strip_suffix('{')?.trim_end() } else { found.as_str() };
    Some(Definition { name, is_class: false })
}

fn is_attribute(name: &str) -> bool {
    matches!(name, "__attribute__" | "__declspec" | "decltype" | "alignas" | "range" | "nofpclass")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{PathChange, PathStatus};

    fn check(header: &str, lines: &str, expected: &[&str]) {
        let change = PathChange::new(PathStatus::Modified, "lib/Cog.cpp");
        let file = FileDiff { change, hunks: format!("@@ -1,9 +1,9 @@ {header}\n{lines}") };
        assert_eq!(changed(&file), expected, "{header}\n{lines}");
    }

    #[test]
    fn a_change_belongs_to_the_definition_that_it_lies_in() {
        let turn = "bool Cog::turn(Gear &G) {";
        check(turn, "   a();\n-  b();\n+  c();\n }", &["Cog::turn"]);
        check(turn, " }\n \n void stop(int n) {\n+  b();", &["stop"]);
        check(turn, "   a();\n }\n \n+void stop() {\n+  b();\n+}\n+\n int go() {", &["stop"]);
        check(turn, " \n /// Stops.\n+/// At once.\n void stop() {", &[]);
        check(turn, "+  a();\n }\n-static void\n+static int\n stop() {", &["Cog::turn", "stop"]);
        check(turn, " }\n-void stop() {\n+void halt() {\n   a();", &["stop", "halt"]);
        check(turn, " #if A\n out:\n+  a();", &["Cog::turn"]);
        check("using namespace cog;", "+  a();", &[]);
    }

    #[test]
    fn a_name_is_free_of_types_and_parameters() {
        for (header, name) in [
            ("static Value *simplify(Value *V,", "simplify"),
            ("bool Cog<T>::operator==(const Cog &C) const {", "Cog<T>::operator=="),
            ("void Cog<T>::turn() {", "Cog<T>::turn"),
            ("class LLVM_ABI Cog : public Gear {", "Cog"),
            ("struct Cog *make(int n) {", "make"),
            ("define range(i8 0, 2) i8 @fold.add(i8 %a) {", "fold.add"),
            ("TEST_F(CogTest, Turns) {", "TEST_F(CogTest, Turns)"),
            ("def CogOp : Op<\"cog\", (ins)> {", "CogOp"),
        ] {
            check(header, "+  a();", &[name]);
        }
    }
}
