#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "data/reading.hpp"

namespace fitlet::testing {
namespace {

/// Rows of three numbers with two decimals, and their first two columns.
struct Numbers {
  std::vector<std::string> rows;
  Values features;

  Numbers(std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    const auto next = [&] { return static_cast<double>(100 + random() % 4000) / 100; };
    while (rows.size() < count) {
      features.insert(features.end(), {next(), next()});
      rows.push_back(
          fmt::format("{:.2f},{:.2f},{:.2f}", features.end()[-2], features.back(), next()));
    }
  }
  [[nodiscard]] std::string text(std::string_view row_end = "\n") const {
    return fmt::format("{}{}", fmt::join(rows, row_end), row_end);
  }
};

Texts names_of(const Schema& schema) {
  Texts names;
  for (const Column& column : schema.columns) names.push_back(column.name);
  return names;
}

TEST(TableTop, IsAnyPreambleThenTheNamesThenAnyDescriptions) {
  const Texts preambles = {"",
                           "Tensile test\n",
                           "Station 4,,\n,,\nElevation,310,\n",
                           "Model,DS1054\nPoints,1200\nInterval,0.001\n\n",
                           "Instrument,Acme 3000,serial 17\nOperator,J. Smith,lab 4\n",
                           "TOA5,Field,CR1000,1234,CR1000.Std.22,CPU:a.CR1,5678,Hourly\n",
                           "# exported 2024-01-05\n# by: hand\n",
                           "1024\n3\n[Data]\n",
                           "12,3,1\n",
                           "Model,X1,Firmware,v2\nInterval,10,s\n",
                           "Channel,CH1,CH2\nGain,2,2\n",
                           "Operator,A. Smith,lab\nDate,2024-01-05,\n",
                           repeated("Some words, about the run.\nGain,1,2,3,4\n", 130)};
  const Texts descriptions = {"",
                              "s,kN,mm\n",
                              ",kN,\n",
                              "[s],[kN],[%]\n,Smp,Avg\n",
                              "Ticker,ACME,ACME\nDate,,\n",
                              "continuous,continuous,continuous\n,,class\n",
                              "s,1,m\n",
                              "hh:mm:ss,t/ha,uS/cm\n",
                              ",1/cm,\n",
                              "-----,-----,-----\n"};
  unsigned seed = 0;
  for (const std::string& preamble : preambles) {
    for (const std::string& description : descriptions) {
      ++seed;
      const Numbers numbers(seed % 2 == 0 ? 12 : 300, seed);
      std::string text = preamble;
      text.append("time,load,strain\n").append(description).append(numbers.text());
      if (seed % 3 == 0) std::ranges::replace(text, ',', seed % 2 == 0 ? '\t' : ';');
      SCOPED_TRACE(text.substr(0, 300));
      Dataset data;
      ASSERT_NO_THROW(data = read_text(text));
      EXPECT_EQ(names_of(data.schema), (Texts{"time", "load", "strain"}));
      EXPECT_TRUE(values_of(data.rows.x) == numbers.features);
      EXPECT_EQ(data.summary.notes.size(), std::size_t{!preamble.empty()} + !description.empty());
      EXPECT_TRUE(read_by(data.schema, text).rows.x == data.rows.x);
    }
  }
}

TEST(TableTop, MayHaveNamesPastTheRowsAndRowsPastTheNames) {
  const Numbers numbers(400, 1);
  const Dataset scope =
      read_text("X,CH1,CH2,Start,Step,\nSecond,Volt,Volt,-1e-3,1e-5\n" + numbers.text(",\n"));
  EXPECT_EQ(names_of(scope.schema), (Texts{"X", "CH1", "CH2"}));
  EXPECT_TRUE(values_of(scope.rows.x) == numbers.features);

  for (const std::size_t first_remark : {20, 390}) {
    std::string text = "a,b,c,\n";
    for (std::size_t row = 0; row < 400; ++row)
      text += numbers.rows[row] + (row < first_remark ? ",\n" : ",checked\n");
    const Dataset data = read_text(text);
    EXPECT_TRUE(values_of(data.rows.x) == numbers.features);
    EXPECT_EQ(data.summary.rows_with_margin, 400 - first_remark);
  }
  EXPECT_EQ(read_text("a,b,\n" + numbers.text()).schema.targets[0], 2);
  EXPECT_EQ(read_text("a;b;c;,,\n1,5;2;2,5;\n3;4;2,25;,\n5;6;3,75;,\n;;;,,\n").schema.features, 2);
}

TEST(TableTop, HasNumbersAsNamesIfACellShowsIt) {
  const Numbers numbers(12, 2);
  std::string labelled;
  std::string numbered;
  for (std::size_t row = 0; row < 12; ++row) {
    labelled += fmt::format("{},{}\n", row % 2 == 0 ? "pine" : "fir", numbers.rows[row]);
    numbered += fmt::format("S{},{}\n", row, numbers.rows[row]);
  }
  const DataOptions first{.target = {"1"}};
  for (const auto& [text, options] : std::initializer_list<std::pair<std::string, DataOptions>>{
           {"resin,950,952,955\n" + labelled, first},
           {"resin,10.5,11.0,11.5\n" + labelled, first},
           {",10.5,20.25,30.5\n" + labelled, first},
           {",950,952,955\n" + labelled, first},
           {"Spectra,,,\nresin,950,952,955\n,nm,nm,nm\n" + labelled, first},
           {"Device,NIR,v2,lab\nresin,950,952,954\n" + labelled, first},
           {",10,20,35\n" + numbered, {}},
           {"sample,950,952,955\n" + numbered, {}},
           {"10.5,20.5,fat\n" + numbers.text(), {}},
           {"site,20,30,10\n,ppm,ppm,ppm\n" + labelled, first},
       }) {
    SCOPED_TRACE(text);
    const Dataset data = read_text(text, options);
    EXPECT_EQ(data.summary.rows, 12);
    EXPECT_TRUE(data.schema.has_names());
  }
  const Schema schema = read_text("resin,950,952,955\n" + labelled, first).schema;
  for (const Reading reading : {Reading::features, Reading::live}) {
    EXPECT_EQ(values_of(read_by(schema, "955,950,952\n3,1,2\n", reading).rows.x),
              (Values{1, 2, 3}));
  }
  // An ordinary row stays one, though its label is rare or its first cell is missing.
  EXPECT_EQ(read_text("oak,20.5,7.25,31.5\n" + labelled, first).summary.rows, 13);
  const std::string counts = repeated("pine,10,5,20\nfir,30,9,40\n", 6);
  for (const char* row : {"N,20,7,31\n", "A/B,20,7,31\n"})
    EXPECT_EQ(read_text(row + counts, first).summary.rows, 13) << row;
  EXPECT_EQ(read_text("kind,a,b,c\noak,20,7,31\n" + labelled, first).summary.rows, 13);
  EXPECT_EQ(read_text(",7.25,3.5\n" + numbers.text()).summary.rows, 13);
}

TEST(TableTop, NeverSwallowsRowsAboveABadLine) {
  const Numbers numbers(40, 3);
  for (const char* header : {"", "a,b,c\n"}) {
    for (const char* bad : {"1.5,2.5", "oops", "1.5,x2,3.5", "1.5,2.5,3.5,4.5"}) {
      for (const std::size_t place : {1, 2, 7}) {
        std::vector<std::string> rows = numbers.rows;
        rows[place] = bad;
        const std::string text = fmt::format("{}{}\n", header, fmt::join(rows, "\n"));
        EXPECT_TRUE(text_is_refused(text, fmt::format("data:{}: ", place + (*header == 0 ? 1 : 2))))
            << text;
      }
    }
  }
  EXPECT_TRUE(text_is_refused("x,y\n1,2\n" + numbers.text(), "data:3: found 3 cells, expected 2"));
  EXPECT_TRUE(text_is_refused("# X\n1,2\n3,4\n# Y\n" + numbers.text(), "data:2: found 2 cells"));
  EXPECT_TRUE(text_is_refused("a,b,c\nERR,2.5,3.5\n" + numbers.text(), "data:2: column 1"));
  EXPECT_TRUE(text_is_refused("a,b\n1,2\n3,4\n5,6\n7,8\n9,0\n\nc,d,e\n" + numbers.text(),
                              "cells, expected"));
}

TEST(TableTop, TakesTheUpperOfTwoLinesOfWordsForTheNames) {
  const Dataset data = read_text("force,path,width\nlbf,inch,mil\n" + Numbers(12, 4).text());
  EXPECT_EQ(names_of(data.schema), (Texts{"force", "path", "width"}));
}

TEST(TableTop, TakesNoWordsOfAPreambleForTheNames) {
  const Numbers numbers(12, 8);
  for (const char* top : {"Instrument,Acme,lab\n", "Points,12\nExported,by,logger\n"}) {
    EXPECT_EQ(names_of(read_text(top + ("load,temp,strain\n" + numbers.text())).schema),
              (Texts{"load", "temp", "strain"}))
        << top;
  }
  for (const char* top : {"Operator,Smith\n", "Operator,Smith,\n", "Model,X1,Firmware,v2\n",
                          "Gain,2.5,2.5\n", "Range,0.5,2.5\n"}) {
    const Dataset data = read_text(top + numbers.text());
    EXPECT_FALSE(data.schema.has_names()) << top;
    EXPECT_TRUE(values_of(data.rows.x) == numbers.features) << top;
  }
}

TEST(TableTop, TakesNamesOfTwoWordsUnderAPreambleAsWideAsTheTable) {
  const Dataset data = read_text("Run 4\nChannel,CH1,CH2\nWind speed,Flow rate,Depth\nm/s,,\n" +
                                 Numbers(12, 5).text());
  EXPECT_EQ(names_of(data.schema), (Texts{"Wind speed", "Flow rate", "Depth"}));
}

TEST(TableTop, TakesNoLineWithAWordAboveDatesForARow) {
  const Numbers numbers(12, 6);
  std::string dated;
  for (std::size_t row = 0; row < 12; ++row)
    dated += fmt::format("2024-01-{},{}\n", row + 10, numbers.rows[row]);
  for (const auto& [top, names] : std::initializer_list<std::pair<std::string, Texts>>{
           {"Date,a,b,c\nHeight,2,10,20\n", {"Date", "a", "b", "c"}},
           {"Price,a,b,c\nTicker,7203,7203,7203\nDate,,,\n", {"Price", "a", "b", "c"}},
           {"Date,20.5,10.5,30.5\n", {"Date", "20.5", "10.5", "30.5"}}}) {
    SCOPED_TRACE(top);
    const Dataset data = read_text(top + dated);
    EXPECT_EQ(names_of(data.schema), names);
    EXPECT_TRUE(values_of(data.rows.x) == numbers.features);
    EXPECT_TRUE(read_by(data.schema, top + dated).rows.x == data.rows.x);
  }
}

TEST(TableTop, IsTheSameForAStreamAsForAFile) {
  const std::string dated = "2024-01-10,1.5,2.5\n2024-01-11,3.5,0.25\n2024-01-12,2.25,4.5\n";
  const Schema schema = read_text("Date,a,b\n" + dated).schema;
  for (const char* top :
       {"Multiplier:,1,1\nCurrency:,NA,NA\nDate,a,b\n", "Gain,2,2\nZero,0,0\n", "Gain,2.5,2.5\n",
        "Zero,0.5,0.5\n", "Date,a,b\nHeight,2.5,10.5\n", "Price,a,b\nTicker,7203,7203\nDate,,\n",
        "north,east,height\n52.5,13.4,38\n\nDate,a,b\n"}) {
    EXPECT_EQ(values_of(read_by(schema, top + dated, Reading::live).rows.x),
              (Values{1.5, 3.5, 2.25}))
        << top;
  }
  for (const std::string top : {"", "Date,a,b\n"}) {
    EXPECT_EQ(values_of(read_by(schema, top + "ann,1,2\nbob,3,4\n", Reading::live).rows.x),
              (Values{1, 3}));
  }
  const std::string remarks = "a,b,c,Comment\n" + Numbers(12, 7).text();
  EXPECT_EQ(values_of(read_by(read_text(remarks).schema, remarks, Reading::live).rows.x),
            Numbers(12, 7).features);
}

TEST(TableTop, MayHaveItsEmptyCornerAboveTheLastColumn) {
  const Dataset data =
      read_text("950,952,954,\n" + repeated("0.5,0.25,0.75,pine\n0.25,0.5,0.125,fir\n", 6));
  EXPECT_EQ(names_of(data.schema), (Texts{"950", "952", "954", ""}));
  EXPECT_EQ(data.summary.rows, 12);
}

TEST(TableTop, MayBeOneSettingAndNoNames) {
  const std::string rows = repeated("pine,0.5,0.25,1.5\nfir,0.25,0.5,2.75\n", 6);
  for (const char* top : {"Gain,2,,\n", "Date,2024-01-05\n", "Operator:,Smith\n"}) {
    const Schema schema = read_text(top + rows, {.target = {"4"}}).schema;
    EXPECT_FALSE(schema.has_names()) << top;
    EXPECT_EQ(read_by(schema, top + rows).rows.size(), 12) << top;
  }
}

TEST(TableTop, HasCodesInAnyOrderAsNamesBesideAWord) {
  const Dataset data = read_text("17,43,28,fat\n" + repeated("10,50,20,0.5\n30,20,40,1.25\n", 6));
  EXPECT_EQ(names_of(data.schema), (Texts{"17", "43", "28", "fat"}));
}

TEST(TableTop, HasNumbersAsNamesBetweenTwoLabelsThatNeverRecur) {
  const std::string rows = repeated("north,4100,2743,oak\nsouth,12,5481,pine\n", 6);
  EXPECT_EQ(names_of(read_text("Site,4000,3990,Species\n" + rows).schema),
            (Texts{"Site", "4000", "3990", "Species"}));
}

TEST(TableTop, EndsItsPreambleAtATitle) {
  const std::string rows = "0.5,2.5\n1.5,3.5\n2.5,1.25\n";
  const std::string settings = "Source,CH1\nMode,Detail\n";
  EXPECT_FALSE(read_text(settings + "[Data]\n" + rows).schema.has_names());
  EXPECT_EQ(names_of(read_text(settings + "Data\nms,level\n" + rows).schema),
            (Texts{"ms", "level"}));
}

TEST(LiveTop, KnowsTheModelsNamesWhateverStandsAboveOrInThem) {
  const Numbers numbers(12, 10);
  const std::string table = "Time (s),Channel 1 (V),Channel 2 (V)\n" + numbers.text();
  const Schema schema = read_text(table).schema;
  for (const char* top : {"", "Well 4\n", "Scope,Time (s),Channel 1 (V)\n"}) {
    const Dataset data = read_by(schema, top + table, Reading::live);
    EXPECT_EQ(values_of(data.rows.x), numbers.features) << top;
    EXPECT_TRUE(data.rows.bad_rows.empty()) << top;
  }
}

TEST(TableTop, MayLeadItsNamesWithASignBetweenSpaces) {
  for (const char* top : {"% load strain\n", "Some words\n\nData:  load  strain\n"}) {
    EXPECT_EQ(names_of(read_text(std::string(top) + "1 2.5\n4 3.5\n2 1.5\n").schema),
              (Texts{"load", "strain"}));
  }
}

TEST(TableTop, KeepsItsRowsIfAColumnMixesNumbersAndCodes) {
  const Dataset data =
      read_text("a,code\n" + repeated("1.5,250.1\n2.5,V45\n", 40), {.task = Task::classify});
  EXPECT_EQ(names_of(data.schema), (Texts{"a", "code"}));
  EXPECT_EQ(data.summary.rows, 80);
}

TEST(EmptyRows, KeepTheirPlaceUnlessTheyEndTheFile) {
  const Schema schema = read_text("u,v,y\n1,3,0.5\n3,5,1.5\n2,4,2.5\n").schema;
  for (const Reading reading : {Reading::features, Reading::live}) {
    EXPECT_EQ(values_of(read_by(schema, "u,v\n,\n7,8\n\n,\n9,9\n,\n,\n", reading).rows.x),
              (Values{2, 4, 7, 8, 2, 4, 9, 9}));
    EXPECT_EQ(values_of(read_by(schema, ",\n7,8\n", reading).rows.x), (Values{2, 4, 7, 8}));
  }
  const std::string long_gaps =
      "u,v\n1,1\n" + repeated(",\n", 70'000) + "5,5\n" + repeated(",\n", 70'000);
  EXPECT_EQ(read_by(schema, long_gaps).rows.size(), 70'002);
  const Schema narrow = read_text("u,y\n1,0.5\n3,1.5\n2,2.5\n").schema;
  EXPECT_EQ(values_of(read_by(narrow, "u\n7\n\"\"\n\n8\n\n").rows.x), (Values{7, 2, 2, 8}));
}

TEST(BlankLines, PartTwoMatricesOnlyIfThereAreSeveralAndNoNames) {
  const std::string small = Numbers(12, 9).text();
  // The first piece of a file ends near one of these sizes.
  for (const std::size_t rows : {12, 10'921, 10'922, 10'923}) {
    const std::string text = fmt::format("{}\n\n{}", repeated("1,2,3\n", rows), small);
    EXPECT_TRUE(text_is_refused(text, fmt::format("data:{}: ", rows + 3)));
  }
  const Texts whole = {small + "\n" + small, "\n\n" + small + small + "\n\n\n",
                       "a,b,c\n" + small + "\n\n" + small, small + small + "\n\n# the end\n",
                       Numbers(24, 9).text("\n\n\n")};
  for (const std::string& text : whole) {
    EXPECT_EQ(read_text(text).summary.rows, 24) << text;
  }
}

TEST(BlankLines, PartTwoMatricesThatAreUnlikeOrHaveHeadings) {
  const std::string small = Numbers(12, 9).text();
  for (const std::string& text : {small + "\n" + repeated("1,0,0\n0,1,0\n", 6),
                                  repeated("1,0,0\n0,1,0\n", 6) + ",,\n" + small,
                                  small + "# second\n" + repeated("910.5,820.5,730.5\n", 12),
                                  fmt::format("# train\n{0}\n# test\n{0}", small)}) {
    EXPECT_TRUE(text_is_refused(text, "seems to start a second table")) << text;
    EXPECT_EQ(read_text(text, {.task = Task::regress, .all_rows = true}).summary.rows, 24);
  }
  EXPECT_EQ(read_text(fmt::format("# log\n{0}# paused\n{0}", small)).summary.rows, 24);
}

TEST(Names, AreNoRowWhenTheyComeAgain) {
  std::string spectra;
  for (std::size_t row = 0; const std::string& numbers : Numbers(12, 3).rows)
    spectra += fmt::format("S{},{}\n", row++, numbers);
  for (const std::string& part :
       {"id,950,952,954\n" + spectra, ",950,952,954\n" + spectra, "a,b,c\n" + Numbers(12, 3).text(),
        "fur,size,kind\n" + repeated("long,big,dog\nshort,small,cat\n", 6)}) {
    EXPECT_TRUE(text_is_refused(part + part, "data:14: this copy of the names")) << part;
    const Dataset joined = read_text(part + part, {.ignore = {"number:1"}, .all_rows = true});
    EXPECT_EQ(joined.summary.rows, 24);
    EXPECT_EQ(names_of(joined.schema), names_of(read_text(part, {.ignore = {"number:1"}}).schema));
  }
}

TEST(TableTop, MayHaveGapsBesideItsWavelengths) {
  std::string spectra;
  for (std::size_t row = 0; const std::string& numbers : Numbers(12, 4).rows)
    spectra += fmt::format("S{0},{1},{1},{0}.5\n", row++, numbers);
  for (const char* top : {",900,902,904,906,908,910,\n", "nm,900,902,904,906,908,910,\n",
                          "id,a,b,c,d,e,f,fat\n,900,902,904,906,908,910,\n"}) {
    const Dataset data = read_text(top + spectra, {.target = {"number:2"}});
    EXPECT_EQ(data.summary.rows, 12) << top;
    EXPECT_EQ(data.schema.columns[1].name, top[0] == 'i' ? "a" : "900");
  }
}

TEST(TableTop, MayHaveYearsAsNamesAboveFreeText) {
  std::string rows;
  for (int row = 0; row < 12; ++row)
    rows += fmt::format("{0:c}land,{1},{2},{1}\n", 'A' + row, 300 * row, 3000 - 200 * row);
  const DataOptions options{.task = Task::regress};
  EXPECT_EQ(read_text("Country,2018,2019,2020\n" + rows, options).summary.rows, 12);
  EXPECT_EQ(read_text("Zland,1950,2019,2070\n" + rows, options).summary.rows, 13);
}

TEST(TableTop, TakesNoRowOfMarksForNamesOrUnits) {
  for (const std::string row : {"ND,ND,1.5\n", "BDL,ND,1.5\n", "1,Error,Error\n"})
    EXPECT_TRUE(text_is_refused("a,b,c\n" + row + Numbers(12, 5).text(), "data:2: ")) << row;
  EXPECT_TRUE(text_is_refused("id,a,b\nS1,ND,ND\nS2,1,2.5\nS3,2,1.5\nS4,4,0.5\n", "data:2: "));
  std::string rows;
  for (std::size_t row = 10; const std::string& numbers : Numbers(12, 5).rows)
    rows += fmt::format("09:{},{}\n", row++, numbers);
  const std::string text = "time,a,b,c\n09:08,OVER,OVER,OVER\n09:09,OVER,OVER,OVER\n" + rows;
  EXPECT_TRUE(text_is_refused(text, "data:2: "));
  EXPECT_EQ(names_of(read_text(text, {.missing = {"OVER"}}).schema),
            (Texts{"time", "a", "b", "c"}));
}

TEST(DecimalMark, IsTakenFromTheFirstNumberThatShowsItHoweverLate) {
  const std::string whole = "a;y\n" + repeated("402;p\n17;q\n", 20'000);
  EXPECT_EQ(values_of(read_text(whole + "1,5;p\n").rows.x).back(), 1.5);
  EXPECT_EQ(values_of(read_text(whole + "1.5;p\n1.278;q\n").rows.x).back(), 1.278);
  EXPECT_TRUE(text_is_refused(whole + "1.278;p\n",
                              "data:40002: column 1 (\"a\") is \"1.278\", which could"));
  EXPECT_EQ(values_of(read_text("a;y\n1.278;p\n2.500;q\n").rows.x), (Values{1.278, 2.5}));
  EXPECT_TRUE(text_is_refused("a;y\n150.000;1.999\n89.500;8.490\n7.000;5.125\n",
                              "data:2: column 1 (\"a\") is \"150.000\", which could"));
  EXPECT_EQ(values_of(read_text("a;y\n1.500;p\n2.000;p\n0.200;q\n").rows.x), (Values{1.5, 2, 0.2}));
  EXPECT_EQ(values_of(read_text("a;b;c;y\n1.278;4;50;p\n2.500;3;70;q\n").rows.x)[0], 1.278);
  EXPECT_EQ(values_of(read_text("a;y\n1.278.000,5;p\n25;q\n", {.thousands = '.'}).rows.x),
            (Values{1'278'000.5, 25}));
}

TEST(Thousands, MayBePartedByTheSignsThatSpreadsheetsWrite) {
  const std::string spaced = "a;y\n1\u202f278,5;p\n12\u00a0000;q\n3,5;p\n4,5;q\n5,5;p\n";
  EXPECT_TRUE(text_is_refused(spaced, "thousands=\"space\""));
  EXPECT_EQ(values_of(read_text(spaced, {.thousands = ' '}).rows.x),
            (Values{1278.5, 12000, 3.5, 4.5, 5.5}));
  EXPECT_EQ(values_of(read_text("a;y\n1’278.5;p\n3;q\n", {.thousands = '\''}).rows.x),
            (Values{1278.5, 3}));
}

TEST(Table, RefusesWhatWouldLoseRowsOrNumbers) {
  std::string dittos = "a,b,y\n";
  for (int row = 0; row < 1000; ++row)
    dittos += fmt::format("{}.5,{},{}\n", row, row % 400 == 300 ? "\"" : "nut", row % 2);
  EXPECT_TRUE(text_is_refused(
      dittos, "data:302: a quote is not closed on this line, and swallows 400 more rows"));
  for (const char* stamp :
       {"09:15:00.250 -> ", "[09:15:00] ", "2024-01-05 09:15:00 ", "17 > ", "I (17) main: "}) {
    EXPECT_TRUE(
        text_is_refused(fmt::format("{0}16.5,2,p\n{0}17,3,q\n", stamp), "behind a time stamp"))
        << stamp;
  }
  EXPECT_TRUE(text_is_refused("[1.5, 2, 0.5]\n[2.5, 3, 1.5]\n[3.5, 1, 2.5]\n", "brackets"));
  std::string marked = "a,b,c,y\n";
  for (const std::string& row : Numbers(10, 6).rows) marked += row + ",p\n-,1,2,q\nn.d.,2,1,q\n";
  EXPECT_TRUE(text_is_refused(marked, "if it marks a missing cell"));
  const std::string commas = "12,5 1:3 2:7\n3,25 1:4 2:1\n8 1:2\n";
  EXPECT_TRUE(text_is_refused(commas, "a number with a decimal comma"));
  EXPECT_EQ(read_text(commas, {.decimal = ','}).schema.task, Task::regress);
  EXPECT_EQ(read_text(commas + "3 1:0.5\n").schema.task, Task::multilabel);
  for (const char* date :
       {"Mar 4 10:00:00 2024", "2024-01-05 10:00:00 +0100", "05.01.2024 10.30"}) {
    EXPECT_EQ(read_text(fmt::format("{0},2,p\n{0},3,q\n", date)).schema.features, 1) << date;
  }
}

}  // namespace
}  // namespace fitlet::testing
