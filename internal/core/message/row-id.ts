/** A destination may take the metadata `row_id` for a key, so two different messages must never share one. */
import { hash } from 'node:crypto';
import type { Batch, Metadata } from './message.ts';

export function ofPiece(metadata: Metadata, place: number | string): Metadata {
  return typeof metadata.row_id === 'string' ? { ...metadata, row_id: `${metadata.row_id}.${place}` } : metadata;
}

/** The first member's metadata. Its id stands for all of them, since a restart may group them in another way. */
export function ofArchive(members: Batch): Metadata {
  const { metadata } = members[0]!;
  if (typeof metadata.row_id !== 'string' || members.length === 1) return metadata;
  const digest = hash('sha256', JSON.stringify(members.map((member) => member.metadata.row_id))).slice(0, 16);
  return { ...metadata, row_id: `${metadata.row_id}+${digest}` };
}

/** Undoes `ofArchive`. */
export function ofFirstMember(archive: Metadata, { row_id: id }: Metadata): Metadata {
  const isDerived = typeof id === 'string' && typeof archive.row_id === 'string' && archive.row_id.startsWith(`${id}+`);
  return isDerived ? { ...archive, row_id: id } : archive;
}
