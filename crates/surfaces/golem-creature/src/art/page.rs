//! A gallery as one page.

use maud::{DOCTYPE, PreEscaped, html};

use super::artwork::Artwork;

const STYLE: &str = "body{margin:auto;max-width:1280px;padding:20px;background:#1b1a22;color:#ecebf1;font:15px/1.5 system-ui,sans-serif}\
    main{display:grid;grid-template-columns:repeat(auto-fill,minmax(260px,1fr));gap:20px}\
    figure{margin:0;overflow-wrap:anywhere}img{width:100%;border-radius:12px}p{margin:4px 0}a{color:#a690ff}";

/// A page that shows each image from a file beside it, named by its id and `.svg`.
pub fn gallery_page(works: &[Artwork]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "Dreams and death masks" }
            style { (PreEscaped(STYLE)) }
            h1 { "Dreams and death masks" }
            main {
                @for work in works {
                    figure id=(work.id) {
                        img src={ (work.id) ".svg" } alt=(work.title);
                        figcaption {
                            p { strong { (work.by) } ". " (work.caption) }
                            @if let Some(to) = &work.replies_to {
                                p { a href={ "#" (to) } { (work.reply.as_deref().unwrap_or("Its predecessor's mask")) } }
                            }
                        }
                    }
                }
            }
        }
    };
    page.into_string()
}
