// Makes elements. Every string becomes a text node, so no name from a trace is ever read as markup.

export function make(tagAndClasses, ...parts) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of parts.flat()) {
    if (typeof part === "string" || part instanceof Node) element.append(part);
    else if (part) setProperties(element, part);
  }
  return element;
}

function setProperties(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else element[name] = value;
  }
}

export function button(text, label, onclick) {
  return make("button", { type: "button", title: label, ariaLabel: label, onclick }, text);
}

export function chooser(label, texts, onChoice, first = 0) {
  const options = texts.map((text) => make("option", text));
  const select = make(
    "select",
    { ariaLabel: label, onchange: () => onChoice(select.selectedIndex) },
    options,
  );
  select.selectedIndex = first;
  return select;
}

export function searchBox(label, onText) {
  const box = make("input", { type: "search", placeholder: label, ariaLabel: label });
  box.oninput = () => onText(box.value.trim().toLowerCase());
  return box;
}

export function swatch(type, isHatched = false) {
  const stripes = `repeating-linear-gradient(135deg, var(--${type}) 0 2px, transparent 2px 4px)`;
  return make("span.swatch", { style: { background: isHatched ? stripes : `var(--${type})` } });
}

// Each entry is [name of a theme colour, text], and perhaps whether it is hatched.
export function legend(entries) {
  return make(
    "div.legend",
    entries.map(([type, words, isHatched]) => make("span", swatch(type, isHatched), words)),
  );
}
