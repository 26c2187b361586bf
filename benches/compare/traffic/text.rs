//! Writes prose and diffs that tokenize and compress roughly as real ones do.

use fastrand::Rng;

use super::vocabulary::{Area, Vocabulary, capitalized, zipf};
use crate::templates::{FileDiff, Hunk, Status};

// In these templates `$F` becomes a function, `$V` a variable, `$W` a word and `$N` a number.
const CPP: [&str; 16] = [
    "  if (!$F($V))",
    "  }",
    "    return $F($V, $V);",
    "  // $W $W $W $W $W $W $W $W.",
    "",
    "  auto *$V = $V->$F();",
    "    return nullptr;",
    "  const unsigned $V = $V.$F($N);",
    "  for (const auto &$V : $V->$F()) {",
    "    $V.push_back($F($V));",
    "  if ($V && $V->$F() == $N) {",
    "  assert($F($V) && \"$W $W $W $W\");",
    "  SmallVector<Value *, $N> $V;",
    "    continue;",
    "  } else if (auto *$V = dyn_cast<Instruction>($V)) {",
    "static bool $F(const Value *$V, unsigned $V) {",
];
const IR: [&str; 12] = [
    "; CHECK-NEXT:    [[TMP$N:%.*]] = add nsw i32 [[$V]], $N",
    "  %$V = load i64, ptr %$V, align 8",
    "; CHECK-NEXT:    v_mov_b32_e32 v$N, s$N",
    "; CHECK-NEXT:    [[TMP$N:%.*]] = getelementptr inbounds i8, ptr [[$V]], i64 $N",
    "  %$V = call <4 x float> @$F(<4 x float> %$V)",
    "define i32 @$F(i32 %$V, ptr %$V) {",
    "  ret i32 %$V",
    "}",
    "",
    "; CHECK-LABEL: @$F(",
    "  %$V = icmp ult i32 %$V, $N",
    "  br i1 %$V, label %$V, label %$V",
];

/// The median length of one file's diff, in lines.
const MEDIAN_LINES: f64 = 21.0;

/// A log-normal draw: usually near `median`, and now and then many times it.
pub fn heavy_tailed(rng: &mut Rng, median: f64, sigma: f64, limit: usize) -> usize {
    let normal = (rng.f64() + rng.f64() + rng.f64() + rng.f64() - 2.0) * 3.0_f64.sqrt();
    ((median * (sigma * normal).exp()) as usize).clamp(1, limit)
}

/// Writes the text of one change, and reuses a few names throughout it.
pub struct Writer<'a> {
    vocabulary: &'a Vocabulary,
    rng: Rng,
    area: &'a Area,
    functions: Vec<String>,
    variables: Vec<String>,
}

impl<'a> Writer<'a> {
    pub fn new(vocabulary: &'a Vocabulary, mut rng: Rng) -> Self {
        Self {
            vocabulary,
            area: vocabulary.area(&mut rng),
            functions: (0..4).map(|_| vocabulary.identifier(&mut rng)).collect(),
            variables: (0..12).map(|_| capitalized(vocabulary.topic(&mut rng))).collect(),
            rng,
        }
    }

    pub fn title(&mut self) -> String {
        let verb = zipf(&["Add", "Fix", "Use", "Remove", "Handle", "Avoid", "Fold"], &mut self.rng);
        let (area, topic) = (self.area, self.vocabulary.topic(&mut self.rng));
        let mut title = format!("[{}] {verb} {topic}", area.name);
        let ending = *zipf(&[" $W $W $W $W", " $W in $F", " $W $W (NFC)"], &mut self.rng);
        self.fill(ending, &mut title);
        title
    }

    /// About `median` sentences of Markdown.
    pub fn prose(&mut self, median: f64) -> String {
        let mut text = String::new();
        for _ in 0..heavy_tailed(&mut self.rng, median, 0.8, 60) {
            text += &capitalized(self.vocabulary.word(&mut self.rng));
            for _ in 0..self.rng.u8(4..20) {
                let template = if self.rng.u8(..16) == 0 { " `$F`" } else { " $W" };
                self.fill(template, &mut text);
            }
            text += *zipf(&[". ", ".\n\n", "? "], &mut self.rng);
        }
        text.trim_end().to_owned()
    }

    /// The diff of a whole change, which stays mostly within one area.
    pub fn files(&mut self) -> Vec<FileDiff> {
        let mut paths = Vec::new();
        for _ in 0..heavy_tailed(&mut self.rng, 3.0, 1.0, 200) {
            let (vocabulary, rng) = (self.vocabulary, &mut self.rng);
            let area = if rng.u8(..8) == 0 { vocabulary.area(rng) } else { self.area };
            paths.push(if rng.bool() {
                vocabulary.source(area, rng)
            } else {
                vocabulary.test(area, rng)
            });
        }
        paths.sort();
        paths.dedup();
        paths.iter().map(|path| self.file(path)).collect()
    }

    pub fn file(&mut self, path: &str) -> FileDiff {
        let is_test = path.ends_with(".ll");
        let (templates, header): (&[&str], _) = match is_test {
            true => (&IR, "define void @$F(ptr %$V) {"),
            false => (&CPP, "bool $F(Instruction &$V) {"),
        };
        let mut left = heavy_tailed(&mut self.rng, MEDIAN_LINES, 1.4, 5_000);
        if is_test && self.rng.u8(..3) == 0 {
            let mut lines = String::new();
            self.code(templates, '+', left, &mut lines);
            let hunk = Hunk { start: 1, function: String::new(), lines };
            return FileDiff::new(path, Status::Added, vec![hunk]);
        }
        let (mut hunks, mut start) = (Vec::new(), 0);
        while left > 0 {
            let added = heavy_tailed(&mut self.rng, 7.0, 1.0, left);
            let removed = self.rng.usize(..=added);
            let (mut function, mut lines) = (String::new(), String::new());
            self.fill(header, &mut function);
            for (sign, count) in [(' ', 3), ('-', removed), ('+', added), (' ', 3)] {
                self.code(templates, sign, count, &mut lines);
            }
            start += self.rng.usize(10..400);
            hunks.push(Hunk { start, function, lines });
            start += removed;
            left = left.saturating_sub(added + removed + 6);
        }
        FileDiff::new(path, Status::Modified, hunks)
    }

    /// A function that this change's code is likely to mention.
    pub fn function(&mut self) -> &str {
        // Longer changes name more functions.
        if self.rng.u8(..6) == 0 {
            self.functions.push(self.vocabulary.identifier(&mut self.rng));
            return &self.functions[self.functions.len() - 1];
        }
        &self.functions[self.rng.usize(..self.functions.len())]
    }

    fn code(&mut self, templates: &[&str], sign: char, lines: usize, out: &mut String) {
        out.reserve(lines * 64);
        for _ in 0..lines {
            out.push(sign);
            let template = templates[self.rng.usize(..templates.len())];
            self.fill(template, out);
            out.push('\n');
        }
    }

    fn fill(&mut self, template: &str, out: &mut String) {
        // On strings this short, an array pattern's plain scan beats a char pattern's search.
        let mut pieces = template.split(['$']);
        out.extend(pieces.next());
        for piece in pieces {
            let (placeholder, literal) = piece.split_at(1);
            match placeholder {
                "F" => *out += self.function(),
                "V" => *out += &self.variables[self.rng.usize(..self.variables.len())],
                "W" => *out += self.vocabulary.word(&mut self.rng),
                _ => out.extend([self.rng.char('1'..'4'), self.rng.digit(10)]),
            }
            *out += literal;
        }
    }
}
