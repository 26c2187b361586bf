//! The names that traffic is made of: words, identifiers, people, files and failing tests.
//!
//! They are the same for every seed, and each is drawn as unevenly as in real mail, so a
//! benchmark that draws its queries here asks about what the archive holds.

use fastrand::Rng;

use crate::templates::{Person, TestFailure};

const STOP_WORDS: &str = "the to a is of and this in for it that we be not with on if as can are \
    but I when so or an should from use by have no here only now do will also would which there \
    same all more because then does need think why other before after already still instead";
const JARGON: &str = "test type value fix case function code loop vector pass instruction call \
    operand register constant target check block load store memory pointer flag size index \
    attribute intrinsic symbol section cost mask shift lowering fold combine analysis alias \
    offset stack frame branch select compare integer float scalar lane width alignment module \
    global local debug location range bound overflow poison undef crash assertion warning error \
    pattern match legal promote expand split merge hoist sink inline unroll schedule latency \
    spill copy live interval dominator edge phi entry exit return argument template expression \
    declaration scope builtin driver option linker relocation object header table map cache \
    order chain node graph tree root user region dialect buffer tensor shape stride reduction \
    atomic volatile thread runtime profile counter metadata encoding opcode immediate feature";
const VERBS: [&str; 16] = [
    "get", "is", "set", "create", "has", "emit", "lower", "visit", "fold", "match", "build",
    "compute", "find", "parse", "try", "update",
];
const SYLLABLES: [&str; 32] = [
    "al", "ber", "con", "da", "el", "fin", "gor", "hal", "in", "jo", "ka", "lem", "mi", "nor", "o",
    "pra", "qui", "ren", "sa", "tor", "ul", "ven", "wi", "ex", "ya", "zen", "ti", "ro", "de", "lu",
    "ma", "ste",
];
/// Where sources live, where their tests do, and the tests' lit suite.
const ROOTS: [(&str, &str, &str); 12] = [
    ("llvm/lib/Transforms", "llvm/test/Transforms", "LLVM"),
    ("llvm/lib/Target", "llvm/test/CodeGen", "LLVM"),
    ("clang/lib", "clang/test", "Clang"),
    ("llvm/lib/Analysis", "llvm/test/Analysis", "LLVM"),
    ("llvm/lib/Target", "llvm/test/MC", "LLVM"),
    ("mlir/lib/Dialect", "mlir/test/Dialect", "MLIR"),
    ("llvm/lib/CodeGen", "llvm/test/CodeGen/Generic", "LLVM"),
    ("lld", "lld/test", "lld"),
    ("llvm/include/llvm", "llvm/test/Other", "LLVM"),
    ("lldb/source", "lldb/test/Shell", "lldb-shell"),
    ("compiler-rt/lib", "compiler-rt/test", "Builtins-x86_64-linux"),
    ("llvm/lib/Target", "llvm/test/CodeGen", "LLVM"),
];
/// The busiest areas have real names, in the order of [`ROOTS`].
const REAL_AREA_NAMES: [&str; 12] = [
    "InstCombine",
    "AMDGPU",
    "Sema",
    "ValueTracking",
    "RISCV",
    "Linalg",
    "GlobalISel",
    "ELF",
    "ADT",
    "Breakpoint",
    "builtins",
    "X86",
];

const WORDS: usize = 60_000;
const PEOPLE: usize = 6_000;
const FAILURES: usize = 5_000;
// 1,500 areas of 100 files each are about as many files as the monorepo has.
const AREAS: usize = 1_500;
const SOURCES_PER_AREA: usize = 30;
const TESTS_PER_AREA: usize = 70;

/// A directory of sources and the directory of their tests.
pub struct Area {
    pub name: String,
    pub sources: String,
    tests: String,
    suite: &'static str,
    id: usize,
}

pub struct Vocabulary {
    /// All the words, the commonest first.
    words: Vec<String>,
    /// How many of the first words are stop words, which are not used in names.
    stop_words: usize,
    people: Vec<Person>,
    areas: Vec<Area>,
    failures: Vec<TestFailure>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let real = STOP_WORDS.split(' ').chain(JARGON.split(' ')).map(str::to_owned);
        let mut vocabulary = Self {
            words: real.chain((1_024..).map(invented_word)).take(WORDS).collect(),
            stop_words: STOP_WORDS.split(' ').count(),
            people: (0..PEOPLE).map(person).collect(),
            areas: (0..AREAS).map(area).collect(),
            failures: Vec::new(),
        };
        let rng = &mut Rng::with_seed(0);
        vocabulary.failures = (0..FAILURES).map(|_| vocabulary.new_failure(rng)).collect();
        vocabulary
    }

    pub fn word(&self, rng: &mut Rng) -> &str {
        zipf(&self.words, rng).as_str()
    }

    /// A word that is not a stop word.
    pub fn topic(&self, rng: &mut Rng) -> &str {
        zipf(&self.words[self.stop_words..], rng).as_str()
    }

    /// A camelCase name. Ranks have no bound, so new names never stop appearing (Heaps' law).
    pub fn identifier(&self, rng: &mut Rng) -> String {
        let rank = 40.0 * (1.0 - rng.f64()).powi(-4);
        let rng = &mut Rng::with_seed(rank as u64);
        let mut name = VERBS[rng.usize(..VERBS.len())].to_owned();
        for _ in 0..rng.u8(2..=3) {
            name += &capitalized(self.topic(rng));
        }
        name
    }

    pub fn person(&self, rng: &mut Rng) -> &Person {
        // Skewed, but not so far that one person writes a large share of the mail.
        &self.people[(rng.f64().powi(3) * PEOPLE as f64) as usize]
    }

    pub fn area(&self, rng: &mut Rng) -> &Area {
        zipf(&self.areas, rng)
    }

    pub fn failure(&self, rng: &mut Rng) -> &TestFailure {
        zipf(&self.failures, rng)
    }

    /// The path of a source file in `area`.
    pub fn source(&self, area: &Area, rng: &mut Rng) -> String {
        let [first, second] = self.stem(area, rank(SOURCES_PER_AREA, rng)).map(capitalized);
        let extension = if area.sources.contains("include") { "h" } else { "cpp" };
        format!("{}/{first}{second}.{extension}", area.sources)
    }

    /// The path of a test in `area`.
    pub fn test(&self, area: &Area, rng: &mut Rng) -> String {
        let [first, second] = self.stem(area, SOURCES_PER_AREA + rng.usize(..TESTS_PER_AREA));
        format!("{}/{first}-{second}.ll", area.tests)
    }

    /// The two words that name one file of `area`.
    fn stem(&self, area: &Area, file: usize) -> [&str; 2] {
        let rng = &mut Rng::with_seed((area.id * 1_000 + file) as u64);
        [self.topic(rng), self.topic(rng)]
    }

    fn new_failure(&self, rng: &mut Rng) -> TestFailure {
        let area = self.area(rng);
        let file = self.test(area, rng);
        let (_, path) = file.split_once("/test/").expect("every root has a test directory");
        let output = format!(
            "{file}:{}:15: error: CHECK-NEXT: expected string not found in input\n\
             ; CHECK-NEXT: call void @{}()",
            rng.u16(5..900),
            self.identifier(rng),
        );
        TestFailure { suite: area.suite.to_owned(), path: path.to_owned(), output }
    }
}

/// An index below `count`, whose chance falls as one over its rank.
fn rank(count: usize, rng: &mut Rng) -> usize {
    ((rng.f32() * (count as f32 + 1.0).log2()).exp2() as usize - 1).min(count - 1)
}

pub fn zipf<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rank(items.len(), rng)]
}

pub fn capitalized(word: &str) -> String {
    let mut word = word.to_owned();
    word[..1].make_ascii_uppercase();
    word
}

/// A pronounceable word that spells `number`.
fn invented_word(mut number: usize) -> String {
    let mut word = String::new();
    while number > 0 {
        word += SYLLABLES[number % SYLLABLES.len()];
        number /= SYLLABLES.len();
    }
    word
}

fn person(id: usize) -> Person {
    let (given, family) = (invented_word(32 + id * 7 % 900), invented_word(2_000 + id));
    let name = format!("{} {}", capitalized(&given), capitalized(&family));
    Person::new(&format!("{}{family}", &given[..1]), &name)
}

fn area(id: usize) -> Area {
    let (sources, tests, suite) = ROOTS[id % ROOTS.len()];
    let name = REAL_AREA_NAMES
        .get(id)
        .map_or_else(|| capitalized(&invented_word(9_000 + id)), |&name| name.into());
    Area { sources: format!("{sources}/{name}"), tests: format!("{tests}/{name}"), name, suite, id }
}
