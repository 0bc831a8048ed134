//! Draws the whole screen: the header, the tabs, the page, the bottom line and any overlay.

use golem_views::{LabeledValue, Tone, Verb, View};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Text, Span};
use ratatui::widgets::{Clear, Paragraph, Widget};

use crate::app::{App, Overlay};
use crate::panels;
use crate::text::{clipped, facts, wrapped};

const SMALLEST: (u16, u16) = (60, 16);
const OVERLAY_WIDTH: u16 = 96;

pub(crate) fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) {
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let words = format!("This needs {} columns and {} rows. q leaves.", SMALLEST.0, SMALLEST.1);
        let lines = [LabeledValue::new("", &app.header.verdict), LabeledValue::new("", words)];
        Paragraph::new(facts(&lines, area.width.into(), app.palette)).render(area, buffer);
        // Nothing can be agreed to unseen.
        app.overlay = None;
        return;
    }
    let one = Constraint::Length(1);
    let (header, palette, width) = (&app.header, app.palette, usize::from(area.width));
    let verdict_lines = verdict(app, area);
    let tall = Constraint::Length(verdict_lines.len() as u16);
    let [top, verdict, bar, page, bottom] =
        Layout::vertical([one, tall, one, Constraint::Fill(1), one]).areas(area);
    let about = Text::styled(format!("{} · {} ", header.about, header.time), palette.tone(Tone::Dim));
    let title = clipped(&header.title, width.saturating_sub(about.width() + 3));
    Span::styled(format!(" {title}"), palette.tone(Tone::Accent).bold()).render(top, buffer);
    if !header.about.is_empty() {
        let [_, right] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(about.width() as u16)]).areas(top);
        about.render(right, buffer);
    }
    Paragraph::new(verdict_lines).render(verdict, buffer);
    tabs(app, width).render(bar, buffer);
    panels::page(app, page, buffer);
    keys(app, width).render(bottom, buffer);
    overlay(app, page, buffer);
}

/// It is wrapped and not cut, since it may end in a command to type.
fn verdict(app: &App, area: Rect) -> Vec<Text<'static>> {
    let mark = if app.header.tone == Tone::Good { " ● " } else { " ▲ " };
    let lines = wrapped(&app.header.verdict, usize::from(area.width) - 3).into_iter();
    let margins = std::iter::once(mark).chain(std::iter::repeat("   "));
    let style = app.palette.tone(app.header.tone).bold();
    let shown = margins.zip(lines).take(usize::from(area.height) / 2 - 2);
    shown.map(|(margin, line)| Text::styled(format!("{margin}{line}"), style)).collect()
}

fn tabs(app: &App, width: usize) -> Text<'static> {
    let tab = |(view, number): (&View, u8)| {
        let style =
            if *view == app.view { app.palette.tone(Tone::Accent).reversed().bold() } else { Style::new() };
        let label = match width {
            106.. => format!(" {number} {} ", view.name()),
            _ if *view == app.view => format!(" {} ", view.name()),
            78.. if (*view as usize) < app.view as usize => format!(" {}", view.name()),
            78.. => format!("{} ", view.name()),
            _ => format!(" {number} "),
        };
        let is_cramped = (78..106).contains(&width) && *view == app.view;
        let gap = || Span::raw(if is_cramped { " " } else { "" });
        [gap(), Span::styled(label, style), gap()]
    };
    View::ALL.iter().zip(1..).flat_map(tab).collect()
}

fn keys(app: &App, width: usize) -> Text<'static> {
    let keys: Vec<(String, &str)> = match (&app.overlay, &app.notice) {
        (Some(Overlay::Reading(..)), _) => vec![("↑↓".into(), "scroll"), ("Esc".into(), "close")],
        (Some(Overlay::Typing(..)), _) => vec![("Enter".into(), "go on"), ("Esc".into(), "cancel")],
        (Some(Overlay::Confirming(verb, _)), _) => {
            vec![("y".into(), verb.name()), ("any other key".into(), "cancel")]
        }
        (None, Some((text, tone, _))) => {
            return Text::styled(clipped(&format!(" {text}"), width), app.palette.tone(*tone));
        }
        (None, None) => {
            let verbs =
                Verb::all().filter(|&verb| app.offers(verb)).map(|verb| (verb.key().into(), verb.name()));
            [("?".into(), "help"), ("q".into(), "leave")].into_iter().chain(verbs).collect()
        }
    };
    let mut used = 0;
    let fitting = keys.into_iter().take_while(|(key, what)| {
        used += key.chars().count() + what.len() + 3;
        used <= width + 1
    });
    let hint = |(key, what)| {
        [
            Span::styled(format!(" {key}"), app.palette.tone(Tone::Accent).bold()),
            Span::styled(format!(" {what} "), app.palette.tone(Tone::Dim)),
        ]
    };
    fitting.flat_map(hint).collect()
}

fn overlay(app: &mut App, page: Rect, buffer: &mut Buffer) {
    let (palette, width, mut unscrolled) = (app.palette, (page.width - 4).min(OVERLAY_WIDTH), 0);
    let line = |text: &str| LabeledValue::new("", text);
    let warning = match &app.overlay {
        Some(Overlay::Confirming(verb, _)) => app.warning(*verb).unwrap_or_default(),
        _ => String::new(),
    };
    let (title, lines, top) = match &mut app.overlay {
        None => return,
        Some(Overlay::Reading(title, lines, top)) => (title.clone(), lines.clone(), top),
        Some(Overlay::Typing(verb, words)) => {
            unscrolled = usize::MAX;
            (
                verb.meaning().into(),
                vec![line(verb.prompt().unwrap_or("")), line(""), line(&format!("> {words}█"))],
                &mut unscrolled,
            )
        }
        Some(Overlay::Confirming(verb, words)) => {
            let question = format!("Press y to {}.", verb.name());
            let lines = [words.as_str(), &warning, &question].into_iter().filter(|text| !text.is_empty());
            (format!("{}?", verb.meaning()), lines.map(line).collect(), &mut unscrolled)
        }
    };
    let rows = facts(&lines, usize::from(width) - 4, palette);
    let shown = rows.len().min(usize::from(page.height) - 2);
    *top = (*top).min(rows.len() - shown);
    let area = page.centered(Constraint::Length(width), Constraint::Length(shown as u16 + 2));
    let more = if *top + shown < rows.len() { " ↓ more " } else { "" };
    let block = palette
        .boxed(&title)
        .border_style(palette.tone(Tone::Accent))
        .title_bottom(Text::raw(more).right_aligned());
    buffer.set_style(page, palette.tone(Tone::Dim));
    Clear.render(area, buffer);
    Paragraph::new(rows[*top..].to_vec()).block(block).render(area, buffer);
}
