import type { Faker } from '@faker-js/faker';
import { lazyPackage } from '../../../core/base/modules.ts';
import { float, type Value } from '../../../core/message/value.ts';
import { strftime } from '../../../core/time/strftime.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { Failure } from '../failure.ts';
import { defineFunction, oneOf, param, type FunctionFamily } from '../table.ts';

const english = lazyPackage<{ faker: Faker }>('@faker-js/faker/locale/en');
const chinese = lazyPackage<{ faker: Faker }>('@faker-js/faker/locale/zh_CN');

type Maker = (faker: Faker) => Value;

const pastSecond = (): number => Math.floor((Math.random() * Date.now()) / 1000);
const anyOf =
  (choices: string): Maker =>
  ({ helpers }) =>
    helpers.arrayElement(choices.split(','));
/** Each `#` becomes a digit. */
const digits =
  (pattern: string): Maker =>
  ({ helpers }) =>
    helpers.replaceSymbols(pattern);

function pastTime(directives: string): Maker {
  let format: ReturnType<typeof strftime> | undefined;
  return () => (format ??= strftime(directives)).format(new Timestamp(pastSecond()));
}

const MAKERS: ReadonlyMap<string, Maker> = new Map(
  Object.entries<Maker>({
    latitude: ({ location }) => float(location.latitude({ precision: 6 })),
    longitude: ({ location }) => float(location.longitude({ precision: 6 })),
    unix_time: pastSecond,
    date: pastTime('%F'),
    time_string: pastTime('%T'),
    month_name: pastTime('%B'),
    year_string: pastTime('%Y'),
    day_of_week: pastTime('%A'),
    day_of_month: pastTime('%-d'),
    timestamp: pastTime('%F %T'),
    century: anyOf('I,II,III,IV,V,VI,VII,VIII,IX,X,XI,XII,XIII,XIV,XV,XVI,XVII,XVIII,XIX,XX,XXI'),
    timezone: ({ location }) => location.timeZone(),
    time_period: pastTime('%p'),
    email: ({ internet }) => internet.exampleEmail(),
    mac_address: ({ internet }) => internet.mac(),
    domain_name: ({ internet }) => internet.domainName(),
    url: ({ internet }) => internet.url(),
    username: ({ internet }) => internet.username(),
    ipv4: ({ internet }) => internet.ipv4(),
    ipv6: ({ internet }) => internet.ipv6(),
    password: ({ string }) => string.alpha(50),
    jwt: ({ internet }) => internet.jwt(),
    word: ({ lorem }) => lorem.word(),
    sentence: ({ lorem }) => lorem.sentence(6),
    paragraph: ({ lorem }) => lorem.paragraph(),
    cc_type: anyOf('VISA,MasterCard,American Express,Discover,JCB,Diners Club'),
    cc_number: ({ finance }) => finance.creditCardNumber().replaceAll('-', ''),
    currency: ({ finance }) => finance.currencyCode(),
    amount_with_currency: ({ finance }) => `${finance.currencyCode()} ${finance.amount()}`,
    title_male: ({ person }) => person.prefix('male'),
    title_female: ({ person }) => person.prefix('female'),
    first_name: ({ person }) => person.firstName(),
    first_name_male: ({ person }) => person.firstName('male'),
    first_name_female: ({ person }) => person.firstName('female'),
    last_name: ({ person }) => person.lastName(),
    name: ({ person }) => person.fullName(),
    gender: anyOf('Male,Female,Prefer to skip'),
    chinese_first_name: () => chinese().faker.person.firstName(),
    chinese_last_name: () => chinese().faker.person.lastName(),
    chinese_name: () => chinese().faker.person.fullName(),
    phone_number: digits('###-###-####'),
    toll_free_phone_number: digits('(888) ###-####'),
    e164_phone_number: ({ phone }) => phone.number({ style: 'international' }),
    uuid_hyphenated: ({ string }) => string.uuid(),
    uuid_digit: ({ string }) => string.uuid().replaceAll('-', ''),
  }),
);

export const fakeFunctions: FunctionFamily = {
  title: 'Test data',
  entries: [
    defineFunction({
      name: 'fake',
      summary: 'A made-up value. It is not random enough for a secret.',
      params: [param.string('function', `${oneOf(MAKERS.keys())} Empty gives 25 letters.`, '')],
      impure: 'varies',
      examples: [['root = fake("email").contains("@")', '{}', 'true']],
      run(_, name) {
        if (name === '') return english().faker.string.alpha(25);
        return MAKERS.get(name.toLowerCase())?.(english().faker) ?? new Failure(`invalid faker function: ${name}`);
      },
    }),
  ],
};
