/** What MQTT allows in a string, a topic and a topic filter. Each function gives the rest of a sentence, or nothing. */
const LONGEST_STRING = 65_535;
/** Mosquitto's limit. It hangs up on more, as any broker may on these characters. */
const MOST_LEVELS = 200;
const UNFIT_CHARACTER = /[\p{Control}\p{Noncharacter_Code_Point}]/u;

export function stringProblem(text: string): string | undefined {
  if (text.length * 3 > LONGEST_STRING && Buffer.byteLength(text) > LONGEST_STRING) return 'is too long';
  return UNFIT_CHARACTER.test(text) ? 'holds a control character' : undefined;
}

export function topicProblem(topic: string): string | undefined {
  if (topic === '') return 'is empty';
  if (topic.includes('+') || topic.includes('#')) return 'holds a wildcard';
  if (topic.startsWith('$SYS') || topic.startsWith('$share')) return "is the broker's own";
  if (topic.length >= MOST_LEVELS && topic.split('/').length > MOST_LEVELS) return 'has too many levels';
  return stringProblem(topic);
}

export function filterProblem(filter: string): string | undefined {
  if (/[^/][+#]|\+[^/]/.test(filter)) return 'has a wildcard that is not a whole level';
  if (/#./.test(filter)) return 'goes on after #';
  if (/^\$share\/(?![^/+#]+\/.)/.test(filter)) return 'must have the form $share/GROUP/FILTER';
  return stringProblem(filter);
}
