// The layout of every report. All words come in as JSON strings, which Typst never reads as markup.
#let report = json(bytes(sys.inputs.report))
#let ink = rgb(report.colours.ink)
#let soft = rgb("#55626f")
#let rule = rgb("#d5dbe1")
#let brand = rgb("#1f5f8b")
#let alarm = rgb(report.colours.harm)
#let marked = if report.closed { alarm } else { brand }

#set document(title: report.kind + ": " + report.title, author: "trialmon")
// A letter that none of these has is taken from any font on the machine that does.
#set text(
  font: ("Inter", "Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans", "Libertinus Serif"),
  size: 9.5pt,
  fill: ink,
  lang: "en",
  features: (calt: 0),
)
#set par(leading: 0.62em, spacing: 1.15em)
// Control characters have no shape, and an endless word must be able to break.
#show regex("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f]"): none
#show regex("[^\\s\\u{200b}]{33,}"): it => {
  // A digest is left whole, so that it can be copied.
  if it.text.match(regex("^[0-9a-f]{64}$")) != none {
    text(font: "DejaVu Sans Mono", size: 8pt, it)
  } else { it.text.clusters().chunks(8).map(array.join).join(sym.zws) }
}

#let shortened(words, most) = {
  let letters = words.replace(regex("\\s+"), " ").clusters()
  letters.slice(0, calc.min(most, letters.len())).join() + if letters.len() > most { "…" }
}
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 25mm, bottom: 22mm),
  header: {
    set text(size: 7.5pt, fill: soft)
    grid(
      columns: (1fr, auto),
      inset: (bottom: 6pt),
      stroke: (bottom: 0.5pt + rule),
      text(fill: marked, weight: "bold", report.marking), report.kind + " · " + report.occasion,
    )
  },
  footer: context {
    set text(size: 7.5pt, fill: soft)
    let pages = [Page #counter(page).display() of #counter(page).final().first()]
    grid(columns: (1fr, auto), gutter: 2em, shortened(report.title, 95), pages)
  },
)
#set heading(numbering: "1.1")
#show heading.where(level: 1): set text(size: 14pt, fill: brand)
#show heading.where(level: 1): set block(above: 2em, below: 0.9em)
#show heading.where(level: 2): set text(size: 11pt)
#show heading.where(level: 2): set block(above: 1.7em, below: 0.8em)

#let banner(tone, body) = block(
  width: 100%,
  fill: tone.lighten(92%),
  stroke: (left: 2.5pt + tone),
  inset: (x: 11pt, y: 9pt),
  body,
)
#let facts(pairs) = block(breakable: false, grid(
  columns: (44mm, 1fr),
  inset: (y: 4.5pt),
  stroke: (top: 0.4pt + rule, bottom: 0.4pt + rule),
  ..pairs.map(((name, value)) => (text(fill: soft, name), value)).flatten(),
))
#let caption(kind, title) = block(sticky: true, below: 0.6em, {
  set text(size: 9pt, weight: "semibold")
  counter(kind).step()
  context text(fill: brand)[#kind #counter(kind).display().]
  " " + title
})

#let show-table(it) = block(above: 1.4em, below: 1.4em, breakable: it.rows.len() > 12, {
  if it.title != "" { caption("Table", it.title) }
  set text(size: 8.3pt, number-width: "tabular")
  set par(leading: 0.5em)
  // Beside sentences, short figures take just the room that they need.
  let sentences = it.wordy.any(each => each)
  table(
    columns: it.widths.map(each => if sentences and each < 20 { auto } else { each * 1fr }),
    align: (x, y) => (if x == 0 or it.wordy.at(x) { left } else { right }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (y: 3.8pt, left: if x == 0 { 0pt } else { 9pt }, right: 0pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + soft } else { 0.4pt + rule }),
    table.header(..it.header.map(each => text(fill: soft, weight: "semibold", each))),
    ..it.rows.flatten().map(each => table.cell(breakable: each.len() > 400, each)),
  )
})

// Only a chart that fills its page may leave its legend to the next.
#let show-chart(it) = block(above: 1.4em, below: 1.2em, breakable: it.height > 700, {
  let px = 170mm / it.width
  caption("Figure", it.title)
  set text(size: 7.8pt, fill: soft)
  block(width: 100%, height: it.height * px, below: 0.5em, breakable: false, {
    image(bytes(it.svg), format: "svg", width: 100%, alt: it.title)
    for each in it.labels {
      let (side, back) = (left: (left, 0), right: (right, 1)).at(each.anchor, default: (center, 0.5))
      let words = text(weight: if each.bold { "bold" } else { "regular" }, each.text)
      let width = if each.anchor == "upright" { calc.min(160mm, 2 * each.y * px) } else { 160mm }
      let body = box(width: width, height: 36pt, align(side + horizon, par(leading: 0.4em, words)))
      if each.anchor == "upright" { body = rotate(-90deg, body) }
      place(top + left, dx: each.x * px - back * width, dy: each.y * px - 18pt, body)
    }
  })
  let key(each) = box(box(baseline: 1.2pt, image(bytes(each.svg), format: "svg", height: 8pt)) + h(4pt) + each.name)
  if it.legend.len() > 0 { pad(left: it.left * px, it.legend.map(key).join(h(1.2em, weak: true))) }
  if it.note != "" { block(above: 0.9em, it.note) }
})

// The first page: what this is, the answer, and the contents.
#text(size: 10pt, weight: "semibold", fill: brand, tracking: 0.06em, upper(report.kind))
#block(above: 1em, below: 1.4em, par(leading: 0.45em, text(
  size: if report.title.len() > 90 { 15pt } else { 21pt },
  weight: "bold",
  report.title,
)))
#facts(report.facts)
#if report.answer != none {
  let answer = report.answer
  let named = (drop: "futility", inconclusive: "muted", not_evaluated: "muted").at(answer.signal, default: answer.signal)
  let tone = if named == "muted" { soft } else if named in report.colours { rgb(report.colours.at(named)) } else { brand }
  v(0.5em)
  banner(tone, {
    block(above: 0pt, inset: (top: 3pt), text(size: 18pt, weight: "bold", fill: tone, answer.headline))
    par(text(size: 10.5pt, weight: "semibold", answer.advice))
    for each in answer.reasons { par(each) }
    set text(size: 8.3pt, fill: soft)
    block(above: 1.4em, list(..answer.notes))
  })
}
#for each in report.notices { banner(rgb(report.colours.futility), text(size: 8.5pt, each)) }
#v(0.8em)
#block(breakable: false, {
  text(size: 11pt, weight: "bold")[Contents]
  outline(title: none, depth: 1)
})
// An answer has the first page to itself, unless the contents had to go overleaf.
#context if report.answer != none and here().page() == 1 { colbreak() }

#for chapter in report.chapters {
  heading(chapter.title)
  if chapter.facts.len() > 0 { facts(chapter.facts) }
  for section in chapter.sections {
    if section.title != "" { heading(level: 2, section.title) }
    if section.failure != "" { banner(alarm, section.failure) }
    for it in section.blocks {
      if it.kind == "sentence" { par(it.text) } else if it.kind == "table" { show-table(it) } else { show-chart(it) }
    }
  }
}
