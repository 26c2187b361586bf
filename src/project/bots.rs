//! The account names and fixed phrases by which LLVM's bots and crashes are recognised.

const ACCOUNTS: &[&str] = &["llvmbot", "llvm-ci"];

/// The start of the hidden HTML comment that names the check which wrote a report.
pub const MARKER: &str = "<!--LLVM ";
pub const SUMMARY_MARKER: &str = "<!--LLVM PR SUMMARY COMMENT-->";
pub const NEWCOMER_MARKER: &str = "<!--LLVM NEW CONTRIBUTOR COMMENT-->";
pub const BUILDBOT_ADVICE_MARKER: &str = "<!--LLVM BUILDBOT INFORMATION COMMENT-->";
pub const FUZZER_MARKER: &str = "<!-- llvm-hackme-state";
/// The prefix of the teams that a pull request's summary notifies.
pub const TEAM: &str = "@llvm/pr-subscribers-";
pub const BUILDBOT_OPENING: &str = "LLVM Buildbot has detected a new failure on ";

/// What every crash of an LLVM tool prints, whatever its cause.
pub const CRASH_BOILERPLATE: [&str; 3] = ["Program arguments", "PLEASE submit", "Stack dump"];
pub const FATAL_ERROR: &str = "LLVM ERROR: ";

/// Whether a function in a stack trace only reports the crash, and so is not its cause.
pub fn reports_a_crash(function: &str) -> bool {
    let helpers = ["report_fatal_error", "llvm_unreachable", "CrashRecovery"];
    function.starts_with("llvm::sys::") || helpers.iter().any(|helper| function.contains(helper))
}

pub fn is_bot(login: &str) -> bool {
    login.ends_with("[bot]") || login == "github-actions" || ACCOUNTS.contains(&login)
}
