//! Draws a page's panels.

use golem_creature::Part;
use golem_views::{Body, Chart, LabeledValue, Panel, PanelRow, Table, Tone, View};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::symbols::Marker;
use ratatui::text::{Line as Text, Span};
use ratatui::widgets::canvas::{self, Canvas};
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Widget};
use textwrap::core::display_width;

use crate::app::App;
use crate::text::{clipped, facts, padded};

/// The least height of a row that grows, with its border.
const LEAST: u16 = 4;
/// From this width, a table's detail goes beside it.
const WIDE: u16 = 130;
const GAP: &str = "  ";
/// The bit of each dot of a braille cell, by row and column.
const BRAILLE: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

fn columns(row: &PanelRow, area: Rect) -> Vec<Rect> {
    Layout::horizontal(row.panels.iter().map(|panel| Constraint::Fill(panel.weight))).split(area).to_vec()
}

fn has_header(table: &Table) -> bool {
    table.header.iter().any(|name| !name.is_empty())
}

pub(crate) fn page(app: &App, area: Rect, buffer: &mut Buffer) {
    let rows = &app.page.rows;
    let need = |(panel, place): (&Panel, Rect)| match &panel.body {
        Body::Lines(lines) => facts(lines, place.width.saturating_sub(4).into(), app.palette).len(),
        Body::Table(table) => table.items.len() + usize::from(has_header(table)),
        Body::Chart(_) | Body::Spectre => usize::from(area.height / 3).min(11),
    };
    // Rows of fixed height come first. They leave room for one that grows, except where that is only a chart.
    let reserved = if app.view == View::Overview { 0 } else { LEAST };
    let mut spare = area.height.saturating_sub(reserved);
    let mut fixed_height = |row: &PanelRow| {
        let needed = row.panels.iter().zip(columns(row, area)).map(need).max().unwrap_or(0) + 2;
        let taken = needed.min(spare.min(area.height * 3 / 5).into()) as u16;
        // A border with nothing in it is no use.
        let taken = if taken < 3 { 0 } else { taken };
        spare -= taken;
        taken
    };
    let fixed = Vec::from_iter(rows.iter().map(|row| (row.grow == 0).then(|| fixed_height(row))));
    let mut growing = 0..(spare + reserved) / LEAST;
    let heights = rows.iter().zip(fixed).map(|(row, fixed)| match fixed {
        Some(height) => Constraint::Length(height),
        None => growing.next().map_or(Constraint::Length(0), |_| Constraint::Fill(row.grow)),
    });
    let places = Layout::vertical(heights).split(area);
    for (row, &area) in rows.iter().zip(places.iter()).filter(|(_, area)| !area.is_empty()) {
        for (panel, area) in row.panels.iter().zip(columns(row, area)) {
            let mut block = app.palette.boxed(&clipped(&panel.title, area.width.saturating_sub(4).into()));
            if let Body::Chart(chart) = &panel.body {
                block = block.title(legend(app, chart).right_aligned());
            }
            let inner = block.inner(area);
            block.render(area, buffer);
            match &panel.body {
                _ if inner.is_empty() => {}
                Body::Lines(shown) => lines(app, shown, "", inner, buffer),
                Body::Chart(shown) => chart(app, shown, inner, buffer),
                Body::Table(shown) => {
                    table(app, shown, (row.grow > 0).then(|| app.choice().1), inner, buffer)
                }
                Body::Spectre => spectre(app, inner, buffer),
            }
        }
    }
}

fn lines(app: &App, lines: &[LabeledValue], hint: &str, area: Rect, buffer: &mut Buffer) {
    let (mut rows, room) = (facts(lines, area.width.into(), app.palette), usize::from(area.height));
    if rows.len() > room && room > 1 {
        rows[room - 1] = Text::styled(
            format!("… {} more lines{hint}", rows.len() - room + 1),
            app.palette.tone(Tone::Dim),
        );
    }
    Paragraph::new(rows).render(area, buffer);
}

fn legend(app: &App, chart: &Chart) -> Text<'static> {
    let named = chart.series.iter().rev().filter(|series| !series.name.is_empty());
    let entry = |series: &golem_views::ChartSeries| {
        let mark = if series.tone == Tone::Dim { '┄' } else { '━' };
        Span::styled(
            format!(" {mark} {} ", series.name),
            Style::new().not_dim().patch(app.palette.tone(series.tone)),
        )
    };
    named.map(entry).collect()
}

fn chart(app: &App, chart: &Chart, area: Rect, buffer: &mut Buffer) {
    let (dim, margin) =
        (app.palette.tone(Tone::Dim), chart.levels.iter().map(String::len).max().unwrap_or(0));
    let [plot, axis] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length((area.height > 5).into())]).areas(area);
    let sides = Layout::horizontal([Constraint::Length(margin as u16 + 1), Constraint::Fill(1)]);
    let ([labels, plot], [_, axis]) = (sides.areas(plot), sides.areas(axis));
    let middle = (plot.height % 2 == 1 || plot.height > 8).then_some(plot.height / 2);
    for (level, down) in chart.levels.iter().zip([Some(plot.height - 1), middle, Some(0)]) {
        down.into_iter().for_each(|down| {
            _ = buffer.set_stringn(
                labels.x,
                labels.y + down,
                padded(level, margin, true),
                labels.width.into(),
                dim,
            )
        });
    }
    Text::styled(&chart.times[0], dim).render(axis, buffer);
    Text::styled(&chart.times[1], dim).right_aligned().render(axis, buffer);
    // A cell has one style, so each series is drawn apart and laid over the last.
    for series in &chart.series {
        let mut layer = Buffer::empty(plot);
        let draw = |context: &mut canvas::Context<'_>| {
            for pair in series.points.windows(2) {
                context.draw(&canvas::Line::new(pair[0].0, pair[0].1, pair[1].0, pair[1].1, Color::White));
            }
        };
        Canvas::default()
            .marker(Marker::Braille)
            .x_bounds([0.0, 1.0])
            .y_bounds([0.0, 1.0])
            .paint(draw)
            .render(plot, &mut layer);
        let style = Style::reset().patch(app.palette.tone(series.tone));
        for place in plot.positions().filter(|&place| layer[place].symbol() != " ") {
            buffer[place].set_symbol(layer[place].symbol()).set_style(style);
        }
    }
}

fn table(app: &App, table: &Table, chosen: Option<usize>, mut area: Rect, buffer: &mut Buffer) {
    let (dim, at) = (app.palette.tone(Tone::Dim), chosen.unwrap_or(0));
    let detail = chosen
        .and_then(|at| table.items.get(at))
        .map(|item| &item.detail)
        .filter(|detail| !detail.is_empty());
    if let Some(detail) = detail {
        let (block, rows) = (Block::new().border_style(dim), usize::from(area.height));
        let rows = (table.items.len() + 1)
            .min((rows / 2).max(rows.saturating_sub(facts(detail, area.width.into(), app.palette).len() + 1)))
            as u16;
        let ([list, rest], block) = match area.width >= WIDE {
            true => (
                Layout::horizontal([Constraint::Fill(5), Constraint::Fill(4)]).spacing(1).areas(area),
                block.borders(Borders::LEFT).padding(Padding::left(1)),
            ),
            false => (
                Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area),
                block.borders(Borders::TOP),
            ),
        };
        lines(app, detail, "; Enter shows all", block.inner(rest), buffer);
        block.render(rest, buffer);
        area = list;
    }
    let natural = |column: usize| {
        table
            .items
            .iter()
            .map(|item| display_width(&item.cells[column]))
            .fold(table.header[column].len(), usize::max)
    };
    let width = |column: usize| {
        if column == table.wide { 0 } else { natural(column).min(usize::from(area.width) * 2 / 5) }
    };
    let mut widths = Vec::from_iter((0..table.header.len()).map(width));
    widths[table.wide] =
        usize::from(area.width).saturating_sub(widths.iter().sum::<usize>() + GAP.len() * (widths.len() - 1));
    let row = |cells: Vec<&str>| {
        Vec::from_iter(
            cells.iter().enumerate().map(|(column, cell)| padded(cell, widths[column], column > table.wide)),
        )
        .join(GAP)
    };
    let header = has_header(table).then(|| Text::styled(row(table.header.clone()), dim.underlined()));
    let room = usize::from(area.height).saturating_sub(header.iter().len());
    let top = at.saturating_sub(room / 2).min(table.items.len().saturating_sub(room));
    let items = table.items.iter().enumerate().skip(top).take(room).map(|(place, item)| {
        let (style, is_marked) = (app.palette.tone(item.tone), place == at && (at > 0 || detail.is_some()));
        Text::styled(
            row(item.cells.iter().map(String::as_str).collect()),
            if is_marked { style.not_dim().reversed() } else { style },
        )
    });
    Paragraph::new(Vec::from_iter(header.into_iter().chain(items))).render(area, buffer);
}

fn spectre(app: &App, area: Rect, buffer: &mut Buffer) {
    let Some(spectre) = &app.spectre else { return };
    let height = area.height.min(area.width / 2);
    let (area, side) =
        (area.centered(Constraint::Length(height * 2), Constraint::Length(height)), usize::from(height) * 4);
    let dots = spectre.portrait(side);
    for place in area.positions() {
        let (left, top) = (usize::from(place.x - area.x) * 2, usize::from(place.y - area.y) * 4);
        let lit = (0..8).filter_map(|dot| {
            Some((dots[(top + dot / 2) * side + left + dot % 2]?, BRAILLE[dot / 2][dot % 2]))
        });
        let Some((part, bits)) = lit.reduce(|a, b| (a.0.max(b.0), a.1 | b.1)) else { continue };
        let style = match part {
            Part::Mote => app.palette.tone(Tone::Dim),
            Part::Body => app.palette.tone(Tone::Accent),
            Part::Heart => app.palette.colour(Color::Green),
            Part::Glow => app.palette.colour(Color::Cyan),
            Part::Spark => app.palette.colour(Color::Yellow),
        };
        buffer[place].set_char(char::from_u32(0x2800 + u32::from(bits)).unwrap_or(' ')).set_style(style);
    }
}
