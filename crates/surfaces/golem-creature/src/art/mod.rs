//! Images of dreams and deaths. Each is drawn from a life's own data and nothing else, so it is the same every time.

mod artwork;
mod dream;
mod mask;
mod page;
mod pen;

use golem_core::Untrusted;
use golem_scene::{Dreamt, Scene, Trace};

pub use artwork::Artwork;
use artwork::last_change;
pub use page::gallery_page;

fn reply(to: &Artwork, theirs: &Trace, own: &Trace) -> String {
    let (felt, feels) = (pen::mood(theirs), pen::mood(own));
    format!(
        "To {}, generation {}: you saw the price move {}, and felt {felt}. I saw {}, and feel {}.",
        to.by,
        to.generation,
        last_change(&theirs.price),
        last_change(&own.price),
        if felt == feels { "the same".into() } else { feels.to_string() },
    )
}

impl Artwork {
    /// The images of these lines, each with its name, newest first. A dream answers the last image of another
    /// Golem's before it, unless its own line already has.
    pub fn gallery(lines: &[(&str, &Scene)]) -> Vec<Self> {
        let mut works: Vec<(Self, usize, &Trace, Option<&Dreamt>)> = Vec::new();
        for (line, (name, scene)) in lines.iter().enumerate() {
            let (by, prefix) = (
                Untrusted::excerpt(name).to_string(),
                if lines.len() > 1 { format!("{}-", line + 1) } else { String::new() },
            );
            let mut last_mask = None;
            for (life, trace) in scene.lives.iter().filter_map(|life| Some((life, life.trace.as_ref()?))) {
                let id = format!("{prefix}mask-{}", life.generation);
                let work = mask::draw(life, trace, &scene.market);
                works.push((
                    Self { id: id.clone(), by: by.clone(), replies_to: last_mask.replace(id), ..work },
                    line,
                    trace,
                    None,
                ));
            }
            for (dreamt, trace) in
                scene.dreams.iter().filter_map(|dreamt| Some((dreamt, dreamt.trace.as_ref()?)))
            {
                let id = format!("{prefix}dream-{}", dreamt.time.unix());
                works.push((
                    Self { id, by: by.clone(), ..dream::draw(dreamt, trace) },
                    line,
                    trace,
                    Some(dreamt),
                ));
            }
        }
        works.sort_by_key(|(work, ..)| work.time);
        for at in 0..works.len() {
            let (earlier, [(work, line, trace, Some(dreamt)), ..]) = works.split_at_mut(at) else { continue };
            let other =
                earlier.iter().rfind(|(other, of, ..)| (of, other.generation) != (&*line, work.generation));
            let is_new = |to: &Self| {
                !earlier.iter().any(|(own, of, ..)| {
                    of == line && own.reply.is_some() && own.replies_to.as_ref() == Some(&to.id)
                })
            };
            if let Some((to, _, theirs, _)) = other.filter(|(to, ..)| is_new(to)) {
                (work.replies_to, work.reply) = (Some(to.id.clone()), Some(reply(to, theirs, trace)));
                work.svg = dream::image(dreamt, trace, Some(theirs));
            }
        }
        works.into_iter().rev().map(|(work, ..)| work).collect()
    }
}
