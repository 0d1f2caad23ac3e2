// Learns to read a cheap sensor on A0, with its temperature on A1, as the reference on A2 does. What
// it has learned outlasts a power cut.

#include <EEPROM.h>
#include <fitlet.h>

namespace embedded = fitlet::embedded;
using embedded::Status;

embedded::OnlineRidge<float, 2> calibration;

void setup() {
  Serial.begin(9600);
  // A new or torn EEPROM is refused, and learning starts afresh.
  if (calibration.load(EEPROM, EEPROM.length()) == Status::ok) return;
  if (calibration.start(embedded::RidgeSettings<float>::of(/*alpha=*/1)) != Status::ok) {
    Serial.println(F("alpha is out of range"));
  }
}

void loop() {
  const float x[] = {float(analogRead(A0)), float(analogRead(A1))};
  const float reference[] = {float(analogRead(A2))};
  float reading[1];
  calibration.predict_one(x, reading);
  Serial.println(reading[0]);

  if (calibration.learn_one(x, reference) != Status::ok) Serial.println(F("not learned"));
  // Once an hour, since an EEPROM lasts for about 100,000 writes.
  if (calibration.rows_seen() % 3600 == 0 &&
      calibration.save(EEPROM, EEPROM.length()) != Status::ok) {
    Serial.println(F("not saved"));
  }
  delay(1000);
}
