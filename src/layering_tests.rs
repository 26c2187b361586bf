//! Checks the layering of the source: a module imports only from those above it in `lib.rs`, and no
//! files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::regex;

/// A path from the crate's root, such as `mail::date::parse`.
type Item = Vec<String>;

#[derive(Default)]
struct File {
    /// What the file's `use` lines bring in, by the name that each item then has.
    names: BTreeMap<String, Item>,
    /// The items that the file uses itself: its imports other than re-exports, and the paths in its
    /// code.
    needs: Vec<Item>,
}

/// The paths of a `use` tree.
fn expand(tree: &str) -> Vec<String> {
    let Some(group) = regex!(r"([\w:]*)\{([^{}]*)\}").captures(tree) else {
        return tree
            .split(',')
            .map(|path| path.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect();
    };
    let members = expand(&group[2]).into_iter().map(|member| format!("{}{member}", &group[1]));
    expand(&tree.replacen(&group[0], &Vec::from_iter(members).join(","), 1))
}

fn absolute(path: &str, module: &[String]) -> Option<Item> {
    let mut parts = path.trim_end_matches("::self").split("::").peekable();
    let mut item = match *parts.peek()? {
        "crate" => Vec::new(),
        "self" | "super" => module.to_vec(),
        _ => return None,
    };
    for part in parts {
        match part {
            "crate" | "self" => {}
            "super" => _ = item.pop(),
            _ => item.push(part.to_owned()),
        }
    }
    Some(item)
}

fn read(source: &str, module: &[String]) -> File {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = regex!(r"(?m)^\s*//.*|\(in [\w:]+\)").replace_all(code, "");
    let (mut file, uses) = (File::default(), regex!(r"(?m)^\s*(pub\S* )?use ([^;]+);"));
    for line in uses.captures_iter(&code) {
        for item in expand(&line[2]).iter().filter_map(|path| absolute(path, module)) {
            file.names.insert(item.last().unwrap().clone(), item.clone());
            file.needs.extend(line.get(1).is_none().then_some(item));
        }
    }
    let rest = uses.replace_all(&code, "");
    for path in regex!(r"\b\w+(::\w+)+").find_iter(&rest) {
        let (first, others) = path.as_str().split_once("::").unwrap();
        let start =
            file.names.get(first).cloned().unwrap_or([module, &[first.to_owned()]].concat());
        let through_name =
            || start.into_iter().chain(others.split("::").map(str::to_owned)).collect();
        file.needs.push(absolute(path.as_str(), module).unwrap_or_else(through_name));
    }
    file
}

/// The file that defines `item`.
fn defining_file<'a>(item: &[String], files: &'a BTreeMap<Item, File>) -> &'a Item {
    let prefixes = (0..=item.len()).rev();
    let (module, file) =
        prefixes.into_iter().find_map(|end| files.get_key_value(&item[..end])).unwrap();
    match item.get(module.len()).and_then(|name| file.names.get(name).or(file.names.get("*"))) {
        Some(source) if source != item => defining_file(source, files),
        _ => module,
    }
}

fn imports() -> BTreeMap<Item, BTreeSet<Item>> {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), BTreeMap::new());
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let is_code = |name: &&str| !name.ends_with("tests") && *name != "main";
        if let Some(name) = name.strip_suffix(".rs").filter(is_code) {
            let parts = name.split(['/', '\\']).filter(|part| !["mod", "lib"].contains(part));
            let module = Item::from_iter(parts.map(str::to_owned));
            let file = read(&std::fs::read_to_string(entry.path()).unwrap(), &module);
            files.insert(module, file);
        }
    }
    let of_file = |(module, file): (&Item, &File)| {
        let definers = file.needs.iter().map(|item| defining_file(item, &files));
        let others =
            definers.filter(|&defining_file| defining_file != module && !defining_file.is_empty());
        (module.clone(), others.cloned().collect())
    };
    files.iter().map(of_file).collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let position =
        |module: &Item| include_str!("lib.rs").find(&format!("mod {};", module[0])).unwrap();
    for (module, imported) in imports().iter().filter(|(module, _)| !module.is_empty()) {
        let below = imported.iter().find(|other| position(other) > position(module));
        assert_eq!(below, None, "{module:?} imports from below");
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 500, "the imports were not read");
    // Remove files that import nothing that is left. Any file that remains leads to a circle.
    while let Some(free) = left.iter().find(|(_, all)| all.is_empty()).map(|(it, _)| it.clone()) {
        left.remove(&free);
        left.values_mut().for_each(|imported| _ = imported.remove(&free));
    }
    let walk = std::iter::successors(left.keys().next(), |file| left[*file].first());
    let walk = Vec::from_iter(walk.take(20).map(|file| file.join("::")));
    assert!(left.is_empty(), "{}", walk.join(" -> "));
}
