import { toSingleLine } from '../../reporting/violation.js';

/** Text that is already HTML. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Content = Markup | string | number | false | readonly Content[];

function renderContent(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(renderContent).join('');
  return content === false ? '' : toSingleLine(`${content}`).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** A template in which every value is escaped and has no control character, unless it came from another such template. */
export const html = (raw: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(String.raw({ raw }, ...values.map(renderContent)));
