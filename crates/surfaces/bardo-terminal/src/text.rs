//! Fits words to a width.

use bardo_user::keeping_commands_whole;
use golem_views::{LabeledValue, Tone};
use ratatui::text::{Line as Text, Span};
use textwrap::core::display_width;

use crate::style::Palette;

const METER: [usize; 2] = [6, 40];

/// The text, ending in an ellipsis if it had to be cut.
pub(crate) fn clipped(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += display_width(character.encode_utf8(&mut [0; 4]));
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

pub(crate) fn padded(text: &str, width: usize, is_right: bool) -> String {
    let text = clipped(text, width);
    let gap = " ".repeat(width.saturating_sub(display_width(&text)));
    if is_right { gap + &text } else { text + &gap }
}

/// The text in lines of this width. A command is broken only if it is longer than a line.
pub(crate) fn wrapped(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    keeping_commands_whole(text, |text| textwrap::fill(text, options)).split('\n').map(String::from).collect()
}

/// Labels down the left, each with its bar and its wrapped words.
pub(crate) fn facts(lines: &[LabeledValue], width: usize, palette: Palette) -> Vec<Text<'static>> {
    let labels = lines.iter().map(|line| display_width(&line.label)).max().unwrap_or(0).min(width * 3 / 5);
    let figures =
        lines.iter().filter(|line| line.meter.is_some()).map(|line| display_width(&line.text)).max();
    let bar = width.saturating_sub(labels + figures.unwrap_or(0) + 2).clamp(METER[0], METER[1]);
    let (dim, mut rows) = (palette.tone(Tone::Dim), Vec::new());
    for line in lines {
        let (mut start, style) = (Vec::new(), palette.tone(line.tone));
        if !line.label.is_empty() {
            start.push(Span::styled(padded(&line.label, labels, false) + " ", dim));
        }
        if let Some(share) = line.meter {
            let full = (share * bar as f64).round() as usize;
            start.extend([
                Span::styled("━".repeat(full), style),
                Span::styled("┄".repeat(bar - full) + " ", dim),
            ]);
        }
        let indent: usize = start.iter().map(Span::width).sum();
        for part in wrapped(&line.text, width.saturating_sub(indent).max(4)) {
            let mut spans = std::mem::replace(&mut start, vec![Span::raw(" ".repeat(indent))]);
            spans.push(Span::styled(part, style));
            rows.push(Text::from(spans));
        }
    }
    rows
}
