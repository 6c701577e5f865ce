#!/bin/sh
# Fail the build unless held-out scores are shown to be calibrated: gate.sh FILE LABEL SCORE [OPTION...]
file=$1 label=$2 score=$3
shift 3
calibrant audit "$file" --label "$label" --score "$score" --html calibration.html --gate "$@"
status=$?
case $status in
  0) echo "Gate passed: the scores are calibrated." ;;
  1) echo "Gate failed: the scores are miscalibrated. See calibration.html." ;;
  3) echo "Gate failed: these rows cannot tell. See calibration.html." ;;
esac
exit $status
