//! The site in headless Chromium. `WEBDRIVER_URL` names a running chromedriver, and `AXE_SCRIPT` the
//! file `axe.min.js` of axe-core. `.ci/run` provides both.

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::{Value, json};

use crate::change_page::{long_story, rivals};
use crate::subscriptions::{database, own_page, subscribe};
use crate::subscriptions_web::post;
use crate::support::{Archive, Server, cases};

/// One of each kind of page, on the mail of [`site`]. Those that need a token are added there.
const PAGES: &[&str] = &[
    "/",
    "/?q=path:llvm/lib+mask",
    "/?q=is:reverted+OR+bot:premerge&records=1",
    "/?q=nothinglikethis",
    "/?q=kind:comit",
    "/pr/9001",
    "/pr/9001?push=1",
    "/pr/9010",
    "/pr/900101",
    "/pr/900106",
    "/pr/900213",
    "/D900302",
    "/r900150",
    "/pr/7",
    "/interdiff/9001?from=1&to=2",
    "/people/hlindqvist",
    "/release/22.x",
    "/tree",
    "/tree/llvm/lib",
    "/tree/llvm/test/DebugInfo/X86/dwo-name-relative.ll",
    "/failures",
    "/failures?q=nothinglikethis",
    "/failures/LLVM.Cog/left.ll",
    "/digest",
    "/digest/2026-03-03",
    "/subscribe",
    "/subscribe?q=path:llvm",
    "/status",
    "/help",
];

/// Unfolds everything, so that all of it is checked, and answers with a line for each fault.
const AUDIT: &str = r#"
    const done = arguments[0];
    document.querySelectorAll("details").forEach((details) => (details.open = true));
    const width = document.documentElement.clientWidth;
    const wide = [...document.querySelectorAll("body *")].findLast(
        (element) => element.getBoundingClientRect().right > width + 0.5);
    const overflow = document.documentElement.scrollWidth > width
        ? [`overflows by ${document.documentElement.scrollWidth - width} px: ${wide?.outerHTML.slice(0, 150)}`]
        : [];
    const lines = ({ id, nodes }) => `${id} on ${nodes.length}, first ${nodes[0].target}: ${nodes[0].failureSummary}`;
    axe.run({ resultTypes: ["violations"] }).then(
        ({ violations }) => done([...overflow, ...violations.map(lines)]),
        (error) => done([String(error)]));
"#;

fn driver() -> String {
    std::env::var("WEBDRIVER_URL").expect("WEBDRIVER_URL")
}

fn demo() -> Server {
    Server::start(Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]))
}

/// A site with the demo's mail, a mail of each format and a subscriber, and all its kinds of page.
fn site() -> (Archive, Server, Vec<String>) {
    let archive = Archive::of(&[&long_story()[..], &rivals()].concat());
    archive.feed(&["ingest", "-"], demo().get("/search.mbox").body).ok();
    archive.run(&["ingest", cases().to_str().unwrap()]).ok();
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    subscribe(&archive, "ada@example.org", &["path:llvm"]);
    let server = archive.serve();
    assert_eq!(post(&server, "/subscribe", "email=bo%40example.org&q=mask").status, 200);
    let token = |table: &str| -> String {
        let sql = format!("SELECT token FROM {table}");
        database(&archive).query_row(&sql, [], |row| row.get(0)).unwrap()
    };
    let message = &archive.show("9001")["records"][0]["messages"][0]["id"];
    let mut pages = Vec::from_iter(PAGES.iter().map(|&page| page.to_owned()));
    pages.extend([
        format!("/mail/{}", message.as_str().unwrap()),
        format!("/subscribe/confirm?token={}", token("requests")),
        format!("/unsubscribe?token={}", token("subscriptions")),
        own_page(&archive, "ada@example.org"),
    ]);
    (archive, server, pages)
}

struct Visit {
    browser: Client,
    server: Server,
}

impl Visit {
    async fn start(server: Server, with_scripts: bool) -> Self {
        let mut flags = vec![
            "--headless",
            "--window-size=1300,900",
            "--disable-background-networking",
            "--disable-component-update",
        ];
        // Chromium refuses to run as root with its sandbox on.
        let user = std::process::Command::new("id").arg("-u").output().unwrap().stdout;
        flags.extend((user == b"0\n").then_some("--no-sandbox"));
        let preferences = json!({"profile.managed_default_content_settings.javascript": if with_scripts { 1 } else { 2 }});
        let options = json!({"goog:chromeOptions": {"args": flags, "prefs": preferences}});
        let mut builder =
            ClientBuilder::new(hyper_util::client::legacy::connect::HttpConnector::new());
        let browser = builder
            .capabilities(options.as_object().unwrap().clone())
            .connect(&driver())
            .await
            .unwrap();
        browser.goto(&server.url).await.unwrap();
        Self { browser, server }
    }

    async fn find(&self, selector: &str) -> fantoccini::elements::Element {
        self.browser.wait().for_element(Locator::Css(selector)).await.expect(selector)
    }

    async fn text(&self, selector: &str) -> String {
        self.find(selector).await.text().await.unwrap()
    }

    async fn click(&self, selector: &str) {
        self.find(selector).await.click().await.unwrap();
    }

    /// Waits until the search box holds `query`.
    async fn expect_query(&self, query: &str) {
        self.find(&format!("#q[value='{query}']")).await;
    }

    async fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|value| [KeyAction::Down { value }, KeyAction::Up { value }]);
        self.browser
            .perform_actions(strokes.fold(KeyActions::new("keys".to_owned()), KeyActions::then))
            .await
            .unwrap();
    }

    async fn focused(&self, attribute: &str) -> Option<String> {
        self.browser.active_element().await.unwrap().attr(attribute).await.unwrap()
    }

    /// Through Chromium's own protocol, since WebDriver has no colour scheme and no window so narrow.
    async fn emulate(&self, width: u32, scheme: &str) {
        let session = self.browser.session_id().await.unwrap().unwrap();
        let url = format!("{}/session/{session}/goog/cdp/execute", driver());
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        for (command, parameters) in
            [("setDeviceMetricsOverride", size), ("setEmulatedMedia", media)]
        {
            let body = json!({"cmd": format!("Emulation.{command}"), "params": parameters});
            agent.post(&url).send(body.to_string()).unwrap();
        }
        let seen = "return [innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]";
        assert_eq!(self.run(seen).await, json!([width, scheme == "dark"]));
    }

    async fn run(&self, script: &str) -> Value {
        self.browser.execute(script, Vec::new()).await.unwrap()
    }

    async fn open(&self, path: &str) {
        self.browser.goto(&format!("{}{path}", self.server.url)).await.unwrap();
    }

    /// What axe-core finds on the open page, and whether that overflows, wide and narrow, light and dark.
    async fn faults(&self) -> Vec<String> {
        self.run(
            &std::fs::read_to_string(std::env::var("AXE_SCRIPT").expect("AXE_SCRIPT")).unwrap(),
        )
        .await;
        let mut faults = Vec::new();
        for (width, scheme) in [(1300, "light"), (1300, "dark"), (320, "light"), (320, "dark")] {
            self.emulate(width, scheme).await;
            let found = self.browser.execute_async(AUDIT, Vec::new()).await.unwrap();
            let found: Vec<String> = serde_json::from_value(found).unwrap();
            faults.extend(found.iter().map(|fault| format!("{width} px, {scheme}: {fault}")));
        }
        faults
    }

    async fn search_narrow_and_open(&self) {
        self.find("#q")
            .await
            .send_keys(&format!("gathered{}", char::from(Key::Enter)))
            .await
            .unwrap();
        self.expect_query("gathered").await;
        assert_eq!(self.text(".rows mark").await, "gathered");
        self.click("[data-facet=directory] .trail a").await;
        self.expect_query("gathered path:llvm").await;
        self.click("[data-facet=directory] a[title='Add path:llvm/lib']").await;
        self.expect_query("gathered path:llvm/lib").await;
        let count = self.text("a[title='Add status:relanded'] b").await;
        self.click("a[title='Add status:relanded']").await;
        self.expect_query("gathered path:llvm/lib status:relanded").await;
        assert_eq!((&*count, &*self.text("h1").await), ("1", "1 change"));
        self.click("a[aria-label='Remove gathered']").await;
        self.expect_query("path:llvm/lib status:relanded").await;
        self.click(".histogram a").await;
        self.expect_query("path:llvm/lib status:relanded date:2026-03-02").await;
        self.click(".rows .title").await;
        let verdict = self.text(".verdict").await;
        let (_, since) = verdict.split_once("reverted by #900213 (").expect(&verdict);
        assert!(since.contains("); relanded by #900223 ("), "{verdict}");
        self.browser.goto(&self.server.url).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs chromedriver"]
async fn with_javascript() {
    let visit = Visit::start(demo(), true).await;
    visit.search_narrow_and_open().await;
    visit.press("/is:rel").await;
    visit.find("#completions option[value='is:relanded']").await;
    visit.press(&format!("{}", char::from(Key::Escape))).await;
    visit.browser.goto(&visit.server.url).await.unwrap();
    let second = visit.find(".rows li:nth-child(2) .title").await.attr("href").await.unwrap();
    visit.press("jjjk").await;
    assert_eq!(visit.focused("href").await, second);
    visit.press(&format!("{}", char::from(Key::Enter))).await;
    visit.find(".verdict").await;
    assert_eq!(Some(visit.browser.current_url().await.unwrap().path()), second.as_deref());
    visit.browser.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs chromedriver"]
async fn without_javascript() {
    let visit = Visit::start(demo(), false).await;
    visit.press("/").await;
    assert_eq!(visit.focused("id").await.unwrap_or_default(), "", "scripts are really off");
    visit.search_narrow_and_open().await;
    visit.browser.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs chromedriver"]
async fn a_change_by_keyboard_without_javascript() {
    let archive = Archive::of(&long_story());
    let visit = Visit::start(archive.serve(), false).await;
    let (tab, enter) = (String::from(char::from(Key::Tab)), String::from(char::from(Key::Enter)));
    visit.open("/pr/9001#diff").await;
    visit.press(&format!("{tab}{enter}")).await;
    visit.find(".versions [aria-current][href*='push=1']").await;
    assert!(visit.text("#diff .note").await.contains("Why twice?"));
    visit.press(&format!("{tab}{tab}{tab}{tab}{tab}{tab}{enter}")).await;
    visit.find("main:not(:has(.story))").await;
    let url = visit.browser.current_url().await.unwrap();
    assert!(url.as_str().ends_with("/interdiff/llvm/llvm-project%239001?from=1&to=2"), "{url}");
    visit.browser.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs chromedriver"]
async fn from_a_path_to_a_queue_and_an_audit_without_javascript() {
    let visit = Visit::start(demo(), false).await;
    visit.open("/pr/900243").await;
    visit.click("a.path[href='/tree/llvm/lib/Transforms/Scalar']").await;
    assert!(visit.text("#open").await.contains("noalias argument"));
    visit.click(".shares a[href='/people/hlindqvist']").await;
    visit.find("#reviews").await;
    assert_eq!(visit.text(".lists h2").await, "To review 3");
    visit.click(".snippet a[href^='/pr/900233']").await;
    assert!(visit.text(":target").await.contains("Is that acceptable"));

    visit.open("/release").await;
    assert!(visit.text(".lists .title").await.contains("Fix a crash in the RMW"));
    let (tab, enter) = (char::from(Key::Tab), char::from(Key::Enter));
    visit.find("#commits").await.send_keys("#900220").await.unwrap();
    visit.press(&format!("{tab}{tab}{enter}")).await;
    visit.find(".place:not(:has(#proposed))").await;
    assert!(visit.text(".lists .title").await.starts_with("Revert"));
    visit.browser.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs chromedriver and axe-core"]
async fn every_page_is_accessible_and_fits_a_phone() {
    let (_archive, server, pages) = site();
    let errors = pages.iter().filter(|page| server.get(page).status >= 400);
    assert_eq!(Vec::from_iter(errors), ["/?q=kind:comit", "/pr/7"], "only these are error pages");
    let visit = Visit::start(server, true).await;
    let mut faults = Vec::new();
    for page in &pages {
        visit.open(page).await;
        faults.extend(visit.faults().await.iter().map(|fault| format!("{page} at {fault}")));
    }
    // Only a form leads to this one, from the last page.
    visit.click("button[value=delete]").await;
    visit.find("input[name=confirmed]").await;
    faults.extend(visit.faults().await.iter().map(|fault| format!("deleting at {fault}")));

    visit.run("document.body.innerHTML += `<p><a href=/></a><svg width=900></svg>`").await;
    let planted = visit.faults().await.concat();
    visit.browser.close().await.unwrap();
    assert!(
        planted.contains("link-name") && planted.contains("overflows"),
        "the checks see nothing"
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
