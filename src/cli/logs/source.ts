import { asId } from '../../history/input.js';
import { toSingleLine } from '../../reporting/violation.js';

/** The location of a conversation. */
export interface Source {
  readonly file: string;
  /** The line that its record starts on, from 1. */
  readonly line: number;
  /** Its index, if the record is a list of conversations. */
  readonly item?: number | undefined;
  /** The record's own `id`, if it has one. For spans, that of their conversation or trace. */
  readonly id?: string | undefined;
}

export const describeSource = ({ file, line, item, id }: Source): string =>
  toSingleLine(`${file}:${line}${id !== undefined ? ` (id ${id})` : item !== undefined ? ` (item ${item})` : ''}`);

/** An id as reports show it. */
export const truncateId = (id: unknown): string | undefined => asId(id)?.slice(0, 100);
