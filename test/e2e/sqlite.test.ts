import { describe } from 'vitest';
import { sqlConformance } from '../support/sql/conformance.ts';
import { cursorScenarios } from '../support/sql/cursor-scenarios.ts';
import { useDatabase } from '../support/sql/databases.ts';
import { pollingProperties } from '../support/sql/polling-properties.ts';
import { windowScenarios } from '../support/sql/window-scenarios.ts';

const db = useDatabase('sqlite');

describe('conformance', () => sqlConformance(db));
cursorScenarios(db);
windowScenarios(db);
pollingProperties(db, 8);
