//! What every page has: its frame, its scripts, and the parts that its sections are made of.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

/// The page may load nothing, so that opening it tells nobody.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A whole page. Its script is made of `modules`, each after those that it imports, and reads `data`.
pub(super) fn document(title: &str, body: &Markup, data: &impl Serialize, modules: &[&str]) -> String {
    // Without a `<`, no text in the data can end its element.
    let data = serde_json::to_string(data).expect("it has no map").replace('<', "\\u003c");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(include_str!("page/report.css"))) (PreEscaped(include_str!("page/controls.css"))) }
            }
            body {
                main { (body) }
                script #data type="application/json" { (PreEscaped(data)) }
                script type="module" { (PreEscaped(joined(modules))) }
            }
        }
    };
    page.into_string()
}

/// Modules inside a page cannot import each other, so they become one. Each import must therefore be on one line, and
/// no two modules may declare the same name.
fn joined(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines());
    Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n")
}

/// A headline figure.
pub(super) fn tile(label: &str, figure: String, class: &str, note: String) -> Markup {
    html! { div.tile { span { (label) } b class=(class) { (figure) } small { (note) } } }
}

/// A table with a label in its first column, and figures in the rest.
pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for cell in header { th { (cell) } } } }
            tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}

/// The notices that go under a page's title, about the prices that it was made from.
pub(super) fn data_notices(is_simulated: bool, warnings: &[String]) -> Markup {
    html! {
        @if is_simulated {
            p.notice { b { "Simulated market. " } "These prices are made up, and the result says nothing about real ones." }
        }
        @if !warnings.is_empty() {
            div.notice { b { "About the data" } ul { @for warning in warnings { li { (warning) } } } }
        }
    }
}

/// The class that colours a gain or a loss.
pub(super) fn tone(change: f64) -> &'static str {
    if change < 0.0 { "loss" } else { "gain" }
}

/// A figure, or a dash where it would mean nothing.
pub(super) fn or_dash<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or("–".into(), show)
}
