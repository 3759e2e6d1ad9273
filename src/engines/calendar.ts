/** Whether Spark wrote a file's values in its old Julian calendar. */
export interface Calendar {
  readonly legacyDates: boolean;
  readonly legacyInt96: boolean;
}

export function calendarOf(properties: ReadonlyMap<string, string>): Calendar {
  const version = properties.get('org.apache.spark.version');
  const [major = NaN, minor = NaN] = version?.split('.').map((part) => parseInt(part) || 0) ?? [];
  const before = (minorOf3: number) => major < 3 || (major === 3 && minor < minorOf3);
  return {
    legacyDates: before(0) || properties.has('org.apache.spark.legacyDateTime'),
    legacyInt96: before(1) || properties.has('org.apache.spark.legacyINT96'),
  };
}
