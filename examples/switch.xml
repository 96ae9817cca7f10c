<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="switch" name="A synthetic infection that takes hold only above a threshold">
    <listOfCompartments>
      <compartment id="body" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="x" compartment="body" initialConcentration="1" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="growth" value="1" constant="true"/>
      <parameter id="threshold" value="0.5" constant="true"/>
      <parameter id="capacity" value="2" constant="true"/>
    </listOfParameters>
    <listOfRules>
      <rateRule variable="x">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <apply>
            <times/>
            <ci> growth </ci>
            <ci> x </ci>
            <apply>
              <minus/>
              <ci> x </ci>
              <ci> threshold </ci>
            </apply>
            <apply>
              <minus/>
              <ci> capacity </ci>
              <ci> x </ci>
            </apply>
          </apply>
        </math>
      </rateRule>
    </listOfRules>
  </model>
</sbml>
