/**
 * JupyterLab's sanitiser is made for notebooks: it keeps images, inline styles, and buttons that run commands.
 * So nothing that it returns is adopted. The page gets new elements, of the kinds that Markdown itself makes.
 */

const KEPT = new Set(
  'p br hr h1 h2 h3 h4 h5 h6 em strong del blockquote ul ol li pre code span table thead tbody tr th td'.split(' ')
);
const WEB_ADDRESS = /^https?:\/\//i;
/** The names that CodeMirror generates for its colours. */
const HIGHLIGHT = /^(?:ͼ\w+ ?)+$/;

export function rebuild(parent: Node, restore: (text: string) => string): DocumentFragment {
  const made = document.createDocumentFragment();
  for (const child of parent.childNodes) {
    if (child instanceof Text) made.append(restore(child.data));
    else if (child instanceof Element) made.append(copy(child, rebuild(child, restore)));
  }
  return made;
}

function copy(source: Element, content: DocumentFragment): Node | string {
  const name = source.localName;
  if (name === 'a') return link(source.getAttribute('href'), content);
  if (name === 'img') return link(source.getAttribute('src'), `[image: ${source.getAttribute('alt') ?? ''}]`);
  if (name === 'input') return source.hasAttribute('checked') ? '☑' : '☐';
  if (!KEPT.has(name)) return content;
  const made = document.createElement(name);
  if (HIGHLIGHT.test(source.className)) made.className = source.className;
  for (const attribute of ['start', 'align']) {
    const value = source.getAttribute(attribute);
    if (value !== null) made.setAttribute(attribute, value);
  }
  made.append(content);
  return made;
}

function link(address: string | null, content: Node | string): Node | string {
  if (address === null || !WEB_ADDRESS.test(address)) return content;
  const made = document.createElement('a');
  // The title shows where a link really leads, whatever its text says.
  Object.assign(made, { href: address, title: address, target: '_blank', rel: 'noopener noreferrer' });
  made.append(content);
  return made;
}
