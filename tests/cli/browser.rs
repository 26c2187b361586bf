//! The site in headless Chromium. `WEBDRIVER_URL` names a running chromedriver; `.ci/run` starts one.

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::json;

use crate::support::{Archive, Server};

struct Visit {
    browser: Client,
    server: Server,
}

impl Visit {
    async fn start(with_scripts: bool) -> Self {
        let server = Server::start(Archive::new().command(&["demo", "--listen", "127.0.0.1:0"]));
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
        let driver = std::env::var("WEBDRIVER_URL").expect("WEBDRIVER_URL");
        let browser = builder
            .capabilities(options.as_object().unwrap().clone())
            .connect(&driver)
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

    async fn search_narrow_and_open(&self) {
        self.find("#q")
            .await
            .send_keys(&format!("gathered{}", char::from(Key::Enter)))
            .await
            .unwrap();
        self.expect_query("gathered").await;
        assert_eq!(self.text(".rows mark").await, "gathered");
        for (value, query) in
            [("llvm", "gathered path:llvm"), ("llvm/lib", "gathered path:llvm/lib")]
        {
            self.click(&format!("[data-facet=directory] a[title='Add path:{value}']")).await;
            self.expect_query(query).await;
        }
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
    let visit = Visit::start(true).await;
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
    let visit = Visit::start(false).await;
    visit.press("/").await;
    assert_eq!(visit.focused("id").await.unwrap_or_default(), "", "scripts are really off");
    visit.search_narrow_and_open().await;
    visit.browser.close().await.unwrap();
}
