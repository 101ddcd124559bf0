//! Takes a Markdown page apart.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Sample {
    /// A fence's language.
    pub kind: String,
    pub text: String,
    pub line: usize,
}

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub fences: Vec<Sample>,
    /// Code within a sentence or a table.
    pub spans: Vec<Sample>,
    /// Images too.
    pub links: Vec<Sample>,
    pub anchors: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let files =
            [root().into(), root().join("docs")].into_iter().flat_map(|at| std::fs::read_dir(at).unwrap());
        let paths = files.map(|file| file.unwrap().path());
        paths.filter(|path| path.extension() == Some("md".as_ref())).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        let markdown = std::fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.into(), ..Self::default() };
        let (mut kind, mut inside) = (String::new(), String::new());
        for (event, place) in Parser::new_ext(&markdown, Options::ENABLE_TABLES).into_offset_iter() {
            let sample = |kind: &str, text: &str| Sample {
                kind: kind.into(),
                text: text.into(),
                line: markdown[..place.start].matches('\n').count() + 1,
            };
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    (kind, inside) = (language.to_string(), String::new());
                }
                Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. }) => (kind, inside) = Default::default(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(sample("", &dest_url));
                }
                Event::Text(text) => inside += &text,
                Event::Code(code) => {
                    inside += &code;
                    page.spans.push(sample("", &code));
                }
                Event::End(TagEnd::CodeBlock) => page.fences.push(sample(&kind, &inside)),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&inside)),
                _ => {}
            }
        }
        page
    }

    pub fn name(&self) -> &str {
        self.path.strip_prefix(root()).unwrap().to_str().unwrap()
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = |letter: char| letter.is_alphanumeric() || " -_".contains(letter);
    heading.to_lowercase().replace(|letter| !kept(letter), "").replace(' ', "-")
}
