// Names for display. A long C++ template name loses its return type, namespaces and parameters.

const LONGEST_UNSHORTENED = 70;
const LONGEST_SOURCE = 40;

function withoutParameters(name) {
  let depth = 0;
  for (let at = name.length - 1; name.endsWith(")") && at > 0; at--) {
    depth += (name[at] === ")") - (name[at] === "(");
    // Parentheses after a space are not parameters, as in "Memcpy HtoD (Pinned -> Device)".
    if (depth === 0) return name[at - 1] === " " ? name : name.slice(0, at);
  }
  return name;
}

// The labels that kernspan gave to the kernels of template libraries, by their whole names.
export const kernelLabels = new Map();

export function shortName(name) {
  if (name.length > LONGEST_UNSHORTENED && kernelLabels.has(name)) return kernelLabels.get(name);
  if (name.length <= LONGEST_UNSHORTENED || !name.includes("<")) return name;
  return withoutParameters(name.replace(/^void /, "")).replace(/(\(anonymous namespace\)|\b\w+)::/g, "");
}

// A long path loses its outer folders.
export function shortSource(source) {
  const parts = source.split("/");
  return source.length > LONGEST_SOURCE && parts.length > 3 ? `…/${parts.slice(-2).join("/")}` : source;
}

export function inWords(identifier) {
  return identifier.replaceAll("_", " ");
}

export function asTitle(identifier) {
  return inWords(identifier).replace(/^./, (letter) => letter.toUpperCase());
}
