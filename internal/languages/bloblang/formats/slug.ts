import { lazyPackage } from '../../../core/base/modules.ts';
import { trim } from '../text.ts';

const unidecode = lazyPackage<(text: string) => string>('unidecode');

type Spellings = Readonly<Record<string, string>>;

/** Each of `letters`, spelt as the word at its place. */
function spelt(letters: string, words: string): Spellings {
  return Object.fromEntries(words.split(' ').map((word, index) => [letters[index], word]));
}

const ENGLISH = spelt('&@', 'and at');

/** The codes of each language, and what it spells its own way. Every other character gets its nearest ASCII. */
const LANGUAGES: readonly (readonly [codes: string, Spellings])[] = [
  ['bg bgr', spelt('жйхцщъьюя', 'zh y h ts sht a y yu ya')],
  ['cs ces', spelt('&@', 'a zavinac')],
  ['de deu', spelt('&@äöü', 'und an ae oe ue')],
  ['es spa', spelt('&@', 'y en')],
  ['fi fin', spelt('&@', 'ja at')],
  ['fr fra', spelt('&@', 'et arobase')],
  ['gr el ell', spelt('&ηήϊΐυύϋΰ', 'kai i i i i y y y y')],
  ['hu hun', {}],
  ['id idn ind', spelt('&', 'dan')],
  ['it ita', spelt('&@', 'e chiocciola')],
  ['kk kz kaz', spelt('&әғқңөұ', 'jane a g q n o u')],
  ['nb nob nn nno', spelt('&@æøå', 'og at ae oe aa')],
  ['nl nld', spelt('&@', 'en at')],
  ['pl pol', spelt('&@', 'i na')],
  ['ro rou', spelt('&', 'si')],
  ['sl slv', spelt('&đ', 'in dz')],
  ['sv swe', { '&': 'och', '@': 'snabel a' }],
  ['tr tur', spelt('&@', 've et')],
];

/** An unknown language counts as English. */
export function slugMaker(language: string): (text: string) => string {
  const own = LANGUAGES.find(([codes]) => codes.split(' ').includes(language.toLowerCase()))?.[1] ?? ENGLISH;
  const spellings: Spellings = { '"': '', "'": '', '’': '', ...own };
  const special = new RegExp(`[${Object.keys(spellings).join('')}]`, 'g');
  return (text) => {
    const respelt = text.toLowerCase().replace(special, (found) => spellings[found]!);
    const ascii = /[^\0-\x7f]/.test(respelt) ? unidecode()(respelt).toLowerCase() : respelt;
    return trim(ascii.replace(/\W+/g, '-'), '-_');
  };
}
