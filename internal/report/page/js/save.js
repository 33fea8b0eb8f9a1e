// The buttons that save a block as a file.

// The byte order mark tells Excel that the text is UTF-8.
const FILE_KINDS = {
  svg: { type: "image/svg+xml", text: svg => svg },
  csv: { type: "text/csv", text: rows => "\ufeff" + csvText(rows) },
};

function save(title, extension, content) {
  const { type, text } = FILE_KINDS[extension], words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["report"];
  const href = URL.createObjectURL(new Blob([text(content)], { type }));
  Object.assign(document.createElement("a"), { href, download: `${words.slice(0, 8).join("-")}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Gives an element's block a button for each kind of file, by a function that returns its content.
function addTools(element, contents) {
  const block = element.closest(".block"), tools = add(block, "div", "tools"), title = titleOf(element);
  block.prepend(tools);
  for (const [extension, content] of Object.entries(contents)) {
    const name = extension.toUpperCase();
    const onclick = async () => save(title, extension, await content());
    addButton(tools, name, `Save as ${name}: ${title}`, onclick).dataset.save = extension;
  }
  return tools;
}
