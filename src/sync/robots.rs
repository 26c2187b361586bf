//! What a site's robots.txt (RFC 9309) asks of listlens.

use std::time::Duration;

use percent_encoding::percent_decode_str;

const AGENT: &str = "listlens";

/// The default allows everything.
#[derive(Clone, Debug, Default)]
pub struct Robots {
    rules: Vec<Rule>,
    /// The least time between two requests.
    pub crawl_delay: Duration,
}

#[derive(Clone, Debug)]
struct Rule {
    pattern: String,
    allows: bool,
}

impl Robots {
    /// Takes the groups that name listlens, or else those for everyone.
    pub fn parse(text: &str) -> Self {
        Self::for_agent(text, AGENT).or_else(|| Self::for_agent(text, "*")).unwrap_or_default()
    }

    fn for_agent(text: &str, agent: &str) -> Option<Self> {
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        let (mut found, mut applies, mut is_naming) = (None::<Self>, false, false);
        for (key, value) in lines.filter_map(|line| line.split('#').next()?.split_once(':')) {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            if key == "user-agent" {
                let is_us =
                    value.split('/').next().is_some_and(|name| name.eq_ignore_ascii_case(agent));
                applies = is_us || applies && is_naming;
            }
            is_naming = key == "user-agent" || is_naming && key == "sitemap";
            if applies {
                found.get_or_insert_default().add(&key, value);
            }
        }
        found
    }

    fn add(&mut self, key: &str, value: &str) {
        match key {
            "allow" | "disallow" if !value.is_empty() => {
                self.rules.push(Rule { pattern: decoded(value), allows: key == "allow" });
            }
            "crawl-delay" => {
                let delay =
                    value.parse().ok().and_then(|time| Duration::try_from_secs_f64(time).ok());
                self.crawl_delay = self.crawl_delay.max(delay.unwrap_or_default());
            }
            _ => {}
        }
    }

    /// The longest rule that matches decides, and a tie allows.
    pub fn allows(&self, path: &str) -> bool {
        let path = decoded(path);
        let matching = self.rules.iter().filter(|rule| matches(&rule.pattern, &path));
        matching.max_by_key(|rule| (rule.pattern.len(), rule.allows)).is_none_or(|rule| rule.allows)
    }
}

fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// A pattern is a prefix, in which `*` is any text and a final `$` is the end.
fn matches(pattern: &str, path: &str) -> bool {
    let path = format!("{path}$");
    let mut literals = pattern.split('*');
    let rest = literals.next().and_then(|first| path.strip_prefix(first));
    rest.and_then(|rest| literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::Robots;

    #[test]
    fn the_longest_rule_of_the_nearest_group_decides() {
        for (text, allows) in [
            ("", true),
            ("<html>Not found</html>", true),
            ("Disallow: /", true),
            ("User-agent: *\nDisallow:", true),
            ("\u{feff}User-Agent: * # all\r\nDisallow: /mail/", false),
            ("User-agent: other\nDisallow: /", true),
            ("User-agent: *\nUser-agent: other\nDisallow: /", false),
            ("User-agent: *\nDisallow: /x\nUser-agent: other\nDisallow: /", true),
            ("User-agent: *\nDisallow: /\n\nUser-agent: ListLens/1\nDisallow:", true),
            ("User-agent: *\nAllow: /mail/\nDisallow: /", true),
            ("User-agent: *\nAllow: /mail\nDisallow: /mail", true),
            ("User-agent: *\nDisallow: /*.txt$", true),
            ("User-agent: *\nDisallow: /*.gz$", false),
            ("User-agent: *\nDisallow: /m%61il/*May", false),
        ] {
            assert_eq!(Robots::parse(text).allows("/mail/2026-May.txt.gz"), allows, "{text}");
        }
    }

    #[test]
    fn a_delay_is_read_if_it_is_a_time() {
        for (value, millis) in [("1.5", 1500), ("-1", 0), ("soon", 0), ("1e99", 0)] {
            let robots = Robots::parse(&format!("User-agent: *\nCrawl-delay: {value}"));
            assert_eq!(robots.crawl_delay.as_millis(), millis);
        }
    }
}
