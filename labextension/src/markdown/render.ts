/** Markdown that a model or a controller wrote, and that is therefore hostile. */

import { type IRenderMimeRegistry, removeMath, replaceMath } from '@jupyterlab/rendermime';

import { rebuild } from './rebuild';

/** Stands in for the `<` of a tag while the parser works, so that HTML comes out as the text that was typed. */
const OPENER = '\uE000';
const TAG = /<(?!https?:\/\/[^\s<>]+>)(?=[a-z/!?])/gi;
/** The parser draws these diagrams in the live page, where they can load images. */
const DIAGRAM = /(```|~~~)[^\S\n]*(?:mermaid|mmd)/gi;
/** TeX that sets links, styles or attributes, or that defines macros, which would outlive the message. */
const UNSAFE_TEX = new RegExp(
  String.raw`\\(?:href|style|class|cssId|data|bbox|mmlToken|unicode|enclose|f?colorbox|definecolor|require|` +
    String.raw`[gex]?def|let|(?:re)?new\w+|New\w+|Declare\w+|setOptions|mathtoolsset|usetagform)(?![a-zA-Z])|` +
    String.raw`\\\w*color\s*(?:\[[^\]]*\]\s*)?\{[^}]*[;(\\]`
);
const MATHS = /\$|\\[([]|\\begin/;
/** Parsing much more than this would freeze the tab. */
const MAX_LENGTH = 100_000;

export class Markdown {
  constructor(private readonly rendermime: IRenderMimeRegistry) {}

  /** Null where the source is better shown as it is. */
  async parse(source: string): Promise<DocumentFragment | null> {
    const { markdownParser, sanitizer } = this.rendermime;
    if (!markdownParser || source.length > MAX_LENGTH) return null;
    const { text, math } = removeMath(source);
    const html = await markdownParser.render(text.replace(TAG, OPENER).replace(DIAGRAM, '$1text'));
    // A parsed document has no window, so nothing in it loads or runs.
    const inert = new DOMParser().parseFromString(sanitizer.sanitize(replaceMath(html, math)), 'text/html');
    return rebuild(inert.body, words => words.replaceAll(OPENER, '<'));
  }

  /** `host` must be in the page. */
  typeset(host: HTMLElement): void {
    // The typesetter finds maths by itself, so the check is on all that it will see.
    const text = host.textContent;
    if (MATHS.test(text) && !UNSAFE_TEX.test(text)) void this.rendermime.latexTypesetter?.typeset(host);
  }
}
